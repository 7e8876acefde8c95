import { posix } from 'node:path';
import type { Attribution } from '../../attribution/attribution.ts';
import type { FileAttribution, Region } from '../../attribution/file-attribution.ts';
import { lowerBound, within } from '../../attribution/lines.ts';
import { withoutParameters } from '../../attribution/test-ids.ts';
import type { Definition } from '../../python/structure-types.ts';

export interface NearestTest {
  /** A test function. */
  readonly id: string;
  /** How close it comes: `runs line 40`. */
  readonly how: string;
}

/** The existing test that comes closest to a line that none runs. `owner` is the function around the line. */
export function nearestTest(
  attribution: Attribution,
  file: FileAttribution,
  line: number,
  owner: Definition | undefined,
): NearestTest | undefined {
  for (const [place, region, how] of surroundings(attribution, file, line, owner)) {
    const [best] = attribution.testsIn([{ file: place, region }], owner?.name.split('::').at(-1));
    if (best) return { id: withoutParameters(best.id), how };
  }
  const stem = posix.basename(file.source.path, '.py').replace(/^_+/, '');
  const namesake = attribution.tests.find(
    (id) => id.includes(`test_${stem}.py::`) || id.includes(`${stem}_test.py::`),
  );
  return namesake === undefined
    ? undefined
    : { id: withoutParameters(namesake), how: 'is named after the module' };
}

/** Code ever further from the line: its own function, its callers, its neighbours. */
function* surroundings(
  attribution: Attribution,
  file: FileAttribution,
  line: number,
  owner: Definition | undefined,
): Generator<[FileAttribution, Region, string]> {
  if (owner) {
    const ran = within(file.ran, file.regions.get(owner.name)!.ranges);
    const closest = ran[lowerBound(ran, line) - 1] ?? ran[0];
    if (closest !== undefined) yield [file, file.regionOfLines(closest, closest), `runs line ${closest}`];
    yield* callers(attribution, file, owner);
  }
  const distance = ({ firstLine, lastLine }: Definition): number =>
    Math.max(firstLine - line, line - lastLine);
  const family = owner?.name.replace(/[^:]+$/, '') ?? '';
  const isRelative = ({ name }: Definition): number => Number(name.startsWith(family));
  const neighbours = file.source.structure.definitions
    .filter(({ kind }) => kind !== 'class')
    .sort((a, b) => isRelative(b) - isRelative(a) || distance(a) - distance(b));
  for (const { name } of neighbours) yield [file, file.regions.get(name)!, `runs ${name}`];
}

function* callers(
  attribution: Attribution,
  home: FileAttribution,
  { name, firstLine, lastLine }: Definition,
): Generator<[FileAttribution, Region, string]> {
  const short = name.split('::').at(-1)!;
  const call = new RegExp(String.raw`(?<!def |\w)${short}\(`);
  for (const path of new Set([home.source.path, ...attribution.paths()])) {
    const text = attribution.sources.read(path)?.text ?? '';
    const file = call.test(text) && !attribution.isTestFile(path) ? attribution.file(path) : undefined;
    if (!file) continue;
    for (const [index, source] of text.split('\n').entries()) {
      const line = index + 1;
      if (!call.test(source) || (path === home.source.path && line >= firstLine && line <= lastLine))
        continue;
      const caller = functionAt(file, line);
      if (caller) yield [file, file.regions.get(caller.name)!, `runs its caller ${caller.name}`];
    }
  }
}

/** The innermost function whose body holds a line. */
export function functionAt({ source }: FileAttribution, line: number): Definition | undefined {
  return source.structure.definitions.findLast(
    ({ kind, bodyLine, lastLine }) => kind !== 'class' && bodyLine <= line && line <= lastLine,
  );
}
