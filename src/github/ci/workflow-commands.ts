import { printableLines } from '../../printable.ts';

/** GitHub shows no more annotations of one level from one step. */
const PER_LEVEL = 10;
const LONGEST_MESSAGE = 1000;

export interface Annotation {
  readonly level: 'error' | 'warning' | 'notice';
  /** From the repository's root. */
  readonly path: string;
  readonly line: number;
  readonly endLine?: number;
  readonly title: string;
  readonly message: string;
}

/** Text that the runner will not take for a command: it looks for `::` at a line's start, and `##[` anywhere. */
function withoutCommands(text: string): string {
  return printableLines(text).replace(/^(\s*:)(?=:)|##(?=\[)/gm, '$&\u200b');
}

const percentEncoded = (text: string, special: RegExp): string => text.replace(special, encodeURIComponent);

/** One workflow command for each of the first annotations of each level. */
export function workflowCommands(annotations: readonly Annotation[]): string[] {
  const shown = { error: 0, warning: 0, notice: 0 };
  return annotations
    .filter(({ level }) => ++shown[level] <= PER_LEVEL)
    .map(({ level, path, line, endLine = line, title, message }) => {
      const properties = Object.entries({ file: path, line, endLine, title }).map(
        ([name, value]) => `${name}=${percentEncoded(withoutCommands(String(value)), /[%\n:,]/g)}`,
      );
      return `::${level} ${properties.join(',')}::${percentEncoded(withoutCommands(message.slice(0, LONGEST_MESSAGE)), /[%\n]/g)}`;
    });
}
