import { sumOf, type Tally } from '../attribution/percentage.ts';
import { grouped } from '../grouped.ts';
import { folderOf, nameOf } from '../paths.ts';
import type { Covered, CoveredLine } from './covered.ts';
import { MARK } from './mark.ts';
import { tag, XML_START, xmlText } from './xml.ts';

/** Laid out as `coverage xml` does it: a package for each folder, and a class for each file. */
export function* cobertura({ files, total, attribution }: Covered, root: string): Generator<string> {
  const packages = grouped(files, ({ path }) => [folderOf(path)]);
  const summary = tag('coverage', {
    version: MARK,
    timestamp: Math.round(attribution.recording.time),
    'lines-valid': total.statements,
    'lines-covered': total.covered,
    'branches-valid': total.branches,
    'branches-covered': total.coveredBranches,
    ...rates(total),
  });
  yield `${XML_START}${summary}>\n<sources><source>${xmlText(root)}</source></sources>\n<packages>\n`;
  for (const [folder, members] of packages) {
    const sum = sumOf(members.map(({ tally }) => tally));
    yield `${tag('package', { name: folder.replaceAll('/', '.') || '.', ...rates(sum) })}>\n<classes>\n`;
    for (const { path, tally, lines } of members) {
      yield `${tag('class', { name: nameOf(path), filename: path, ...rates(tally) })}>\n<methods/>\n<lines>\n`;
      yield `${lines.map(lineElement).join('')}</lines>\n</class>\n`;
    }
    yield '</classes>\n</package>\n';
  }
  yield '</packages>\n</coverage>\n';
}

function rates({ statements, covered, branches, coveredBranches }: Tally): Record<string, number> {
  const rate = (part: number, whole: number): number => (whole === 0 ? 1 : Number((part / whole).toFixed(4)));
  return {
    'line-rate': rate(covered, statements),
    'branch-rate': rate(coveredBranches, branches),
    complexity: 0,
  };
}

function lineElement({ line, ran, exits }: CoveredLine): string {
  const missed = exits.filter(({ taken }) => !taken).map(({ to }) => (to < 0 ? 'exit' : to));
  const taken = exits.length - missed.length;
  const branch = exits.length > 0 && {
    branch: 'true',
    'condition-coverage': `${Math.floor((100 * taken) / exits.length)}% (${taken}/${exits.length})`,
    'missing-branches': missed.join() || undefined,
  };
  return `${tag('line', { number: line, hits: Number(ran), ...branch })}/>\n`;
}
