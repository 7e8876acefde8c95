import { codeIn, type Message, type Model } from '../model/model.ts';
import { definitionsAround } from '../python/definitions.ts';
import { readStructure } from '../python/structure.ts';
import type { Definition, SourceTree } from '../python/structure-types.ts';
import type { TestResult } from '../runner/types.ts';
import type { Edit } from './edits.ts';
import type { Suspect } from './suspects/rank-suspects.ts';
import type { Place } from './suspects/unrecorded.ts';

const ROUNDS = 3;
const MOST_FUNCTIONS = 4;
const MOST_FAILURES = 3;
const LONGEST_EXCERPT = 6000;

export interface ModelRequest {
  readonly model: Model;
  readonly suspects: readonly Suspect[];
  readonly failing: readonly TestResult[];
  readonly sources: SourceTree;
  /** What is wrong with the edits; undefined when they are a fix. */
  readonly rejection: (edits: readonly Edit[]) => Promise<string | undefined>;
  readonly signal: AbortSignal | undefined;
}

/** Asks a model for new versions of the suspect functions. It can change nothing else, so never a test. */
export async function modelRepair(request: ModelRequest): Promise<Edit[] | undefined> {
  const { model, suspects, failing, sources, rejection, signal } = request;
  const offered = functionsAround(suspects, sources);
  const messages: Message[] = [{ role: 'user', content: prompt(offered, failing, sources) }];
  for (let round = 0; round < ROUNDS && offered.length > 0; round++) {
    const answer = await model.complete(messages, signal);
    const edits = editsIn(codeIn(answer), offered);
    const problem =
      edits.length > 0 ? await rejection(edits) : 'It holds no valid, changed version of those functions.';
    if (problem === undefined) return edits;
    messages.push(
      { role: 'assistant', content: answer },
      { role: 'user', content: `That is no fix. ${problem} Try again.` },
    );
  }
  return undefined;
}

/** Outermost functions only, so that no two overlap. */
function functionsAround(suspects: readonly Suspect[], sources: SourceTree): Place[] {
  const found = new Map<Definition, Place>();
  for (const { path, line } of suspects) {
    const source = sources.read(path);
    const definition =
      source && definitionsAround(source.structure, line).find(({ kind }) => kind !== 'class');
    if (source && definition && found.size < MOST_FUNCTIONS) found.set(definition, { source, definition });
  }
  return [...found.values()];
}

function prompt(offered: readonly Place[], failing: readonly TestResult[], sources: SourceTree): string {
  const block = (code: string) => `\`\`\`python\n${reindented(code, '').slice(0, LONGEST_EXCERPT)}\n\`\`\``;
  const failures = failing.slice(0, MOST_FAILURES).map(({ id, location, failure }) => {
    const source = sources.read(location.path);
    const test = source && definitionsAround(source.structure, location.line).at(-1);
    return `${id} fails with ${failure?.type}: ${failure?.message.slice(0, 600)}\n${source && test ? block(linesOf(source.text, test).text) : ''}`;
  });
  return [
    'These pytest tests fail. The tests are right; the bug is in the code under test.',
    ...failures,
    'The bug is probably in one of these functions:',
    ...offered.map(
      ({ source, definition }) =>
        `${source.path}::${definition.name}\n${block(linesOf(source.text, definition).text)}`,
    ),
    'Reply with one Python code block that holds the whole corrected function or functions. Change as little as you can.',
  ].join('\n\n');
}

function editsIn(code: string, offered: readonly Place[]): Edit[] {
  const text = reindented(code, '');
  const { definitions, syntaxErrors } = readStructure(text);
  if (syntaxErrors.length > 0) return [];
  const lastName = ({ name }: Definition) => name.split('::').at(-1);
  return offered.flatMap(({ source, definition }) => {
    const isUnique =
      offered.filter((other) => lastName(other.definition) === lastName(definition)).length === 1;
    const written = definitions.findLast(
      (each) => each.name === definition.name || (isUnique && each.name === lastName(definition)),
    );
    if (!written || written.fingerprint === definition.fingerprint) return [];
    const { start, end, text: old } = linesOf(source.text, definition);
    const replacement = reindented(linesOf(text, written).text, /^[ \t]*/.exec(old)![0]);
    return replacement === old
      ? []
      : { source, start, end, text: replacement, line: definition.line, bug: 'rewritten by the model' };
  });
}

function linesOf(
  text: string,
  { firstLine, lastLine }: Definition,
): { start: number; end: number; text: string } {
  const lines = text.split('\n');
  const start = lines.slice(0, firstLine - 1).reduce((offset, line) => offset + line.length + 1, 0);
  const own = lines.slice(firstLine - 1, lastLine).join('\n');
  return { start, end: start + own.length, text: own };
}

function reindented(code: string, indent: string): string {
  const margin = /^[ \t]*/.exec(code)![0];
  return code
    .split('\n')
    .map((line) =>
      line.trim() !== '' && line.startsWith(margin) ? indent + line.slice(margin.length) : line,
    )
    .join('\n');
}
