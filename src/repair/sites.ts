import type { Attribution } from '../attribution/attribution.ts';
import type { FileAttribution } from '../attribution/file-attribution.ts';
import { testOf } from '../attribution/recording.ts';
import type { Statement } from '../python/outline.ts';
import { outlineOf } from '../python/versions.ts';
import type { TestResult } from '../runner/types.ts';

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
  return [...new Set([...attribution.footprintsOf(failing).keys(), ...cutShort.keys()])]
    .filter(({ source }) => !attribution.isTestFile(source.path))
    .flatMap((file) => {
      const fails = file.testCounts((context) => sides[testOf(context)] === 'failing');
      const passes = file.testCounts((context) => sides[testOf(context)] === 'passing');
      for (const line of cutShort.get(file) ?? []) fails.set(line, Math.max(1, fails.get(line) ?? 0));
      return sitesIn(file, fails, passes, failing.size);
    });
}

/** A test that hangs or ends its process leaves no recording. The functions on its stack stand in for one. */
function linesOfCutShort(
  attribution: Attribution,
  failing: readonly TestResult[],
): Map<FileAttribution, number[]> {
  const lines = new Map<FileAttribution, number[]>();
  const frames = failing.flatMap(({ failure }) =>
    /^(Timeout|Crash)$/.test(failure?.type ?? '') ? failure!.frames : [],
  );
  for (const { path, line } of frames) {
    const file = attribution.file(path);
    const { definitions = [], statements = [] } = file?.source.structure ?? {};
    const around = definitions.findLast((each) => each.firstLine <= line && line <= each.lastLine);
    if (!file || !around) continue;
    const body = statements.filter((each) => around.bodyLine <= each && each <= around.lastLine);
    lines.set(file, [...(lines.get(file) ?? []), ...body]);
  }
  return lines;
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
