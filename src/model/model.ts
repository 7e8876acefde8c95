export interface Message {
  readonly role: 'user' | 'assistant';
  readonly content: string;
}

/** A language model. What it writes is a candidate like any other, to be run before it is believed. */
export interface Model {
  readonly name: string;
  /** The next message of the conversation. Rejects with a WhoTestsError whose code starts with `model-`. */
  complete(messages: readonly Message[], signal?: AbortSignal): Promise<string>;
}

/** The Python in an answer: its longest fenced block, even one cut short, or all of it when it has no fence. */
export function codeIn(answer: string): string {
  const text = answer.replaceAll('\r\n', '\n').replace(/<think>[^]*?<\/think>/g, '');
  const fences = text.matchAll(/^ {0,3}(`{3,})[ \t]*(\w*)[^\n]*\n([^]*?)(?:^ {0,3}\1`*[ \t]*$|(?![^]))/gm);
  const blocks = [...fences];
  const python = blocks.filter(([, , language]) => /^(py\w*)?$/i.test(language!)).map((block) => block[3]!);
  const code = blocks.length === 0 ? text : (python.toSorted((a, b) => b.length - a.length)[0] ?? '');
  return code.trim() === '' ? '' : `${code.replace(/^\n+/, '').trimEnd()}\n`;
}

/** Whether a fenced block ends before the answer does. A small model may ramble on after its code until it is cut off. */
export function hasWholeCode(answer: string): boolean {
  return /^ {0,3}(`{3,})[^]*?^ {0,3}\1`*\s*$/m.test(answer.replace(/<think>[^]*?(<\/think>|$)/g, ''));
}
