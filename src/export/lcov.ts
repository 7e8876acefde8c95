import { functionsOf, type Covered } from './covered.ts';
import { MARK } from './mark.ts';

/** A tracefile as `geninfo` writes it. Hits are 1 or 0: nothing counts how often a line ran. */
export function* lcov({ files, attribution }: Covered): Generator<string> {
  yield `TN:${MARK}\n`;
  for (const covered of files) {
    const { path, lines, tally, file } = covered;
    // genhtml refuses a record without lines, and the format has no escape for a line break.
    if (lines.length === 0 || /[\r\n]/.test(path)) continue;
    const functions = functionsOf(covered).map(({ name, line }) => ({
      name: name.replaceAll('::', '.'),
      line,
      ran: attribution.reach({ file, region: file.regions.get(name)! }) !== 'untested',
    }));
    const branches = lines.flatMap(({ line, ran, exits }) =>
      exits.map(({ taken }, i) => `BRDA:${line},0,${i},${ran || taken ? Number(taken) : '-'}`),
    );
    yield [
      `SF:${path}`,
      ...functions.map(({ name, line }) => `FN:${line},${name}`),
      ...functions.map(({ name, ran }) => `FNDA:${Number(ran)},${name}`),
      `FNF:${functions.length}`,
      `FNH:${functions.filter(({ ran }) => ran).length}`,
      ...branches,
      ...(branches.length > 0 ? [`BRF:${tally.branches}`, `BRH:${tally.coveredBranches}`] : []),
      ...lines.map(({ line, ran }) => `DA:${line},${Number(ran)}`),
      `LF:${tally.statements}`,
      `LH:${tally.covered}`,
      'end_of_record\n',
    ].join('\n');
  }
}
