import type { Attribution } from '../attribution/attribution.ts';
import type { FileAttribution } from '../attribution/file-attribution.ts';
import { testOf } from '../attribution/recording.ts';
import { readOutline, type Statement } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { TestResult } from '../runner/types.ts';

/** A statement of the code under test that may hold the fault. */
export interface Suspect {
  readonly path: string;
  readonly line: number;
  /** Its first line, trimmed. */
  readonly source: string;
  /** Only the order means anything. */
  readonly score: number;
  /** How many of the failing tests, and how many passing ones, run it. */
  readonly failing: number;
  readonly passing: number;
}

export interface Evidence {
  readonly failing: readonly TestResult[];
  readonly passing: ReadonlySet<string>;
  /** Whether a statement has been edited lately, which is where most faults are. */
  readonly isRecent?: (path: string, line: number) => boolean;
}

/** A test that takes a wrong turn is the only one on the lines beyond it, but the fault is in the condition. */
const CONDITION_SHARE = 0.97;
/** Constants and default values run at import, so they are only as suspect as the lines that use them. */
const DEFINITION_SHARE = 0.8;
const PLAIN_SHARE = 0.85;
const RAISED_HERE = 0.12;
const ON_THE_STACK = 0.03;
const EDITED = 0.5;

/** What a statement needs for a slip to be in it. */
const MISTAKABLE = /^(\d.*|[-+*/%<>&|^~]+=?|[=!]=|and|or|not|in|is|True|False|break|continue)$/;
const EMPTY = /^(try|else|finally|pass|import|from|global|nonlocal|class|@)$/;

/**
 * Ranks statements by the Ochiai coefficient, which is high where failing tests go and passing ones do not.
 * A block's lines all tie on that, so the syntax, the tracebacks and recent edits decide among them.
 */
export function rankSuspects(attribution: Attribution, evidence: Evidence): Suspect[] {
  const failing = new Set(evidence.failing.map(({ id }) => id));
  const sides = attribution.tests.map((id) =>
    failing.has(id) ? 'failing' : evidence.passing.has(id) ? 'passing' : undefined,
  );
  const bonuses = frameBonuses(evidence.failing, attribution);
  const suspects = [...attribution.footprintsOf(failing).keys()]
    .filter(({ source }) => !attribution.isTestFile(source.path))
    .flatMap((file) => {
      const { path, text } = file.source;
      const [fails, passes] = (['failing', 'passing'] as const).map((side) =>
        file.testCounts((context) => sides[testOf(context)] === side),
      );
      const ochiai = new Map(
        [...fails!].map(([line, n]) => [line, n / Math.sqrt(failing.size * (n + (passes!.get(line) ?? 0)))]),
      );
      const lines = text.split('\n');
      return [...weigh(file, ochiai)].map(([line, score]) => ({
        path,
        line,
        source: lines[line - 1]!.trim(),
        score:
          score * (1 + (bonuses.get(`${path}:${line}`) ?? 0)) +
          (evidence.isRecent?.(path, line) ? EDITED : 0),
        failing: fails!.get(line) ?? 0,
        passing: passes!.get(line) ?? 0,
      }));
    });
  return suspects.sort((a, b) => b.score - a.score);
}

function frameBonuses(failing: readonly TestResult[], attribution: Attribution): Map<string, number> {
  const bonuses = new Map<string, number>();
  for (const { failure } of failing) {
    const frames = failure?.frames.filter(({ user, path }) => user && !attribution.isTestFile(path)) ?? [];
    const shares = new Map<string, number>();
    for (const frame of frames) {
      const line = attribution.file(frame.path)?.regionOfLines(frame.line, frame.line).ranges[0]![0];
      shares.set(`${frame.path}:${line}`, frame === frames.at(-1) ? RAISED_HERE : ON_THE_STACK);
    }
    for (const [place, share] of shares)
      bonuses.set(place, (bonuses.get(place) ?? 0) + share / failing.length);
  }
  return bonuses;
}

const outlines = new WeakMap<SourceFile, readonly Statement[]>();

function weigh({ source }: FileAttribution, ochiai: ReadonlyMap<number, number>): Map<number, number> {
  if (!outlines.has(source)) outlines.set(source, readOutline(source.text).body);
  const scores = new Map<number, number>();
  const uses = new Map<string, number>();
  const constants: Statement[] = [];
  const own = (statement: Statement | undefined) => (statement && ochiai.get(statement.on.first)) ?? 0;
  const raise = (statement: Statement, score: number) => {
    if (score > (scores.get(statement.on.first) ?? 0)) scores.set(statement.on.first, score);
  };

  function visit(block: readonly Statement[], inFunction: boolean): void {
    block.forEach((first, index) => {
      const chain = [first, ...first.clauses];
      chain.forEach((statement, at) => {
        const { keyword, tokens, body } = statement;
        visit(body, inFunction || keyword === 'def');
        if (keyword === 'def') {
          if (tokens.includes('=')) raise(statement, DEFINITION_SHARE * Math.max(0, ...body.map(own)));
        } else if (!inFunction && keyword === '' && tokens.includes('=')) constants.push(statement);
        if (keyword === 'def' || EMPTY.test(keyword) || own(statement) === 0) return;
        const next = chain[at + 1];
        const ways = statement.isClause ? [body[0], next, next?.body[0], block[index + 1]] : [];
        const isCondition = /^(if|elif|while|for|except|case)$/.test(keyword);
        const share = isCondition || tokens.some((token) => MISTAKABLE.test(token)) ? 1 : PLAIN_SHARE;
        const score = Math.max(
          share * own(statement),
          ...(isCondition ? ways.map((way) => CONDITION_SHARE * own(way)) : []),
        );
        raise(statement, score);
        for (const token of tokens) uses.set(token, Math.max(score, uses.get(token) ?? 0));
      });
    });
  }

  visit(outlines.get(source)!, false);
  for (const statement of constants)
    raise(statement, DEFINITION_SHARE * (uses.get(statement.tokens[0]!) ?? 0));
  return scores;
}
