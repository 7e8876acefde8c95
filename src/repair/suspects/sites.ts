import type { Attribution } from '../../attribution/attribution.ts';
import type { FileAttribution } from '../../attribution/file-attribution.ts';
import { testOf } from '../../attribution/recording.ts';
import { splitTestId } from '../../attribution/test-ids.ts';
import type { Statement } from '../../python/outline.ts';
import { outlineOf } from '../../python/outline-cache.ts';
import type { TestResult } from '../../runner/types.ts';
import { isCutShort, likelyLines } from './unrecorded.ts';

export interface Outcomes {
  readonly failing: readonly TestResult[];
  readonly passing: ReadonlySet<string>;
}

/** A statement of the code under test that could hold a fault, and who runs it. */
export interface Site {
  readonly file: FileAttribution;
  readonly path: string;
  readonly line: number;
  readonly statement: Statement;
  /** The function that it is in; for a `def` with default values, that one. */
  readonly within: Statement | undefined;
  /** How many failing tests, and how many passing ones, run it. */
  readonly failing: number;
  readonly passing: number;
  /** The Ochiai coefficient: high where failing tests go and passing ones do not. */
  readonly ochiai: number;
  /** The highest coefficient among the statements that it chooses between. */
  readonly ochiaiBeyond: number;
}

const EMPTY = /^(try|else|finally|pass|import|from|global|nonlocal|class|@)$/;

export const isCondition = ({ keyword }: Statement): boolean =>
  /^(if|elif|while|for|except|case)$/.test(keyword);

/** The statements that failing tests run, and the constants and default values beside them. */
export function sitesOf(attribution: Attribution, outcomes: Outcomes): Site[] {
  const failing = new Set(outcomes.failing.map(({ id }) => id));
  const sides = attribution.tests.map((id) =>
    failing.has(id) ? 'failing' : outcomes.passing.has(id) ? 'passing' : undefined,
  );
  const cutShort = linesOfCutShort(attribution, outcomes.failing);
  const holders = new Set(
    outcomes.failing.flatMap(({ id }) => (/::test[^.]*$/i.test(id) ? splitTestId(id).path : [])),
  );
  return [...new Set([...attribution.footprintsOf(failing).keys(), ...cutShort.keys()])]
    .filter(({ source }) => !attribution.isTestFile(source.path) && !holders.has(source.path))
    .flatMap((file) => {
      const fails = file.testCounts((context) => sides[testOf(context)] === 'failing');
      const passes = file.testCounts((context) => sides[testOf(context)] === 'passing');
      for (const line of cutShort.get(file) ?? [])
        fails.set(line, Math.min(failing.size, 1 + (fails.get(line) ?? 0)));
      return sitesIn(file, fails, passes, failing.size);
    });
}

/** For each file, the lines that tests without a recording are likely to have run: once for each test. */
function linesOfCutShort(
  attribution: Attribution,
  failing: readonly TestResult[],
): Map<FileAttribution, number[]> {
  const files = new Map<string, [FileAttribution, number[]]>();
  for (const test of failing.filter(isCutShort)) {
    for (const [source, lines] of likelyLines(attribution.sources, test)) {
      const [file, earlier] = files.get(source.path) ?? [
        attribution.file(source.path) ?? attribution.on(source),
        [],
      ];
      files.set(source.path, [file, [...earlier, ...lines]]);
    }
  }
  return new Map(files.values());
}

function sitesIn(
  file: FileAttribution,
  fails: ReadonlyMap<number, number>,
  passes: ReadonlyMap<number, number>,
  allFailing: number,
): Site[] {
  const sites: Site[] = [];
  const countsOf = (statement: Statement | undefined) => {
    const [failing = 0, passing = 0] = [fails, passes].map((counts) => counts.get(statement?.on.first ?? 0));
    return { failing, passing, ochiai: failing && failing / Math.sqrt(allFailing * (failing + passing)) };
  };

  function visit(block: readonly Statement[], within: Statement | undefined): void {
    block.forEach((first, index) => {
      const chain = [first, ...first.clauses];
      chain.forEach((statement, at) => {
        const { keyword, tokens, body, on } = statement;
        const site = { file, path: file.source.path, line: on.first, statement, within, ochiaiBeyond: 0 };
        if (keyword === 'def') {
          const entry = body.map(countsOf).find(({ failing }) => failing > 0);
          if (entry && tokens.includes('=')) sites.push({ ...site, ...entry, within: statement });
        } else if (!EMPTY.test(keyword) && sites.at(-1)?.line !== on.first) {
          const next = chain[at + 1];
          const ways = isCondition(statement) ? [body[0], next, next?.body[0], block[index + 1]] : [];
          const ochiaiBeyond = Math.max(0, ...ways.map((way) => countsOf(way).ochiai));
          const isConstant = !within && keyword === '' && tokens.includes('=');
          if (isConstant || fails.has(on.first))
            sites.push({ ...site, ...countsOf(statement), ochiaiBeyond });
        }
        visit(body, keyword === 'def' ? statement : within);
      });
    });
  }

  visit(outlineOf(file.source).body, undefined);
  return sites;
}
