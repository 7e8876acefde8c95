import type { Message } from './protocol.ts';

/** As the plugin spells it. A log in JSON may have an `event` too, but puts a space after the colon. */
const OPENING = '{"event":"';
/** The first thing that a process says. */
const FIRST_EVENTS: readonly unknown[] = ['hello', 'unfit', 'ready', 'exiting', 'exit'];

/**
 * Splits a process's stdout, in chunks of any size, into the plugin's messages and what else was printed there:
 * by a custom command, or before Python reached us.
 */
export function messageReader(
  onMessage: (message: Message) => void,
  onPrinted: (bytes: Buffer) => void,
): (chunk: Buffer) => void {
  let rest = '';
  let begun = false;
  return (chunk) => {
    // Messages are ASCII, and anything else keeps its bytes.
    const lines = chunk.toString('latin1').split('\n');
    lines[0] = rest + lines[0]!;
    rest = lines.pop()!;
    for (const line of lines) {
      const message = line.startsWith(OPENING) ? parse(line) : undefined;
      begun ||= FIRST_EVENTS.includes(message?.event);
      if (begun && message) onMessage(message);
      // One of ours that does not parse was cut short by a kill.
      else if (line.trim() !== '' && !(begun && line.startsWith(OPENING)))
        onPrinted(Buffer.from(`${line}\n`, 'latin1'));
    }
  };
}

function parse(line: string): Message | undefined {
  try {
    return JSON.parse(line) as Message;
  } catch {
    return undefined;
  }
}
