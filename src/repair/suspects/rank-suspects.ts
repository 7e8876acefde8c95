import type { Attribution } from '../../attribution/attribution.ts';
import { splitTestId } from '../../attribution/test-ids.ts';
import type { Statement } from '../../python/outline.ts';
import type { TestResult } from '../../runner/types.ts';
import type { Leads } from './leads.ts';
import { isCondition, sitesOf, type Outcomes, type Site } from './sites.ts';
import { isCutShort } from './unrecorded.ts';
import { scoresOfUses } from './uses.ts';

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

export interface Evidence extends Outcomes {
  /** Whether a statement has been edited lately, which is where most faults are. */
  readonly isRecent?: (path: string, line: number) => boolean;
  /** Of the failing tests that were traced. */
  readonly leads?: readonly Leads[];
}

/**
 * A wrong condition sends only failing tests into its branch, so the condition gets this share of the
 * branch's score.
 */
const CONDITION_SHARE = 0.9;
const ASSIGNMENT_SHARE = 0.75;
const EDITED = 1;
/** What a score is multiplied by when the statement led straight to every traced failure. */
const LED_TO_FAILURE = 3;

/** What a score is multiplied by when a sign holds for every failing test. Fitted as docs/benchmarks.md says. */
const FACTORS = {
  runsIt: 1.8,
  hasOperatorOrConstant: 1.6,
  isDefaultValue: 0.85,
  raisedHere: 1.6,
  raisedBeneath: 1.5,
  raisedInFunction: 1.4,
  loopNeverEntered: 2.2,
  branchNeverEntered: 1.15,
  namedAfterFunction: 1.35,
};
type Signs = Record<keyof typeof FACTORS, number | boolean>;

const OPERATOR_OR_CONSTANT = /^(\d.*|[-+*/%<>&|^~]+=?|[=!]=|and|or|not|in|is|True|False|break|continue)$/;

/**
 * Ranks statements by the Ochiai coefficient. A block's lines all tie on that, so other signs decide among
 * them.
 */
export function rankSuspects(attribution: Attribution, evidence: Evidence): Suspect[] {
  const sites = sitesOf(attribution, evidence);
  const ownScore = ({ ochiai, ochiaiBeyond }: Site) => Math.max(ochiai, CONDITION_SHARE * ochiaiBeyond);
  const scoreOfUses = scoresOfUses(sites, ownScore);
  const signsOf = signReader(attribution, evidence.failing, sites);
  const texts = new Map(
    [...new Set(sites.map(({ file }) => file))].map((file) => [file, file.source.text.split('\n')]),
  );
  const named = sharesOf(
    evidence.failing,
    ({ failure }) => failure?.statement?.match(/[\p{L}\p{N}_]+/gu) ?? [],
  );
  const shareNaming = ({ within }: Site) => named.get(within?.tokens[1] ?? '') ?? 0;
  // Among equal scores, a function that the failing statement names comes first.
  const suspects = sites
    .toSorted((a, b) => shareNaming(b) - shareNaming(a))
    .flatMap((site) => {
      const { file, path, line, failing, passing } = site;
      const isRecent = evidence.isRecent?.(path, line) ?? false;
      const signs = { ...signsOf(site), ...(isRecent && { hasOperatorOrConstant: true }) };
      let score = Math.max(ownScore(site), ASSIGNMENT_SHARE * scoreOfUses(site)) + (isRecent ? EDITED : 0);
      for (const [sign, factor] of Object.entries(FACTORS))
        score *= factor ** Number(signs[sign as keyof Signs]);
      for (const leads of evidence.leads ?? [])
        score *= LED_TO_FAILURE ** ((leads.get(`${path}:${line}`) ?? 0) / evidence.leads!.length);
      return score > 0
        ? { path, line, source: texts.get(file)![line - 1]!.trim(), score, failing, passing }
        : [];
    });
  return suspects.sort((a, b) => b.score - a.score);
}

function signReader(
  attribution: Attribution,
  failing: readonly TestResult[],
  sites: readonly Site[],
): (site: Site) => Signs {
  const places = sharesOf(failing, ({ failure }) => {
    // A server's or a task's exception did not pass through the test.
    const stacks = failure ? [...(failure.related ?? []).toReversed(), failure] : [];
    const frames = stacks.flatMap((each) => each.frames);
    const frame = frames.findLast(({ user, path }) => user && !attribution.isTestFile(path));
    const file = frame && sites.find(({ path }) => path === frame.path)?.file;
    const region = frame && file?.regionOfLines(frame.line, frame.line);
    return region ? [`${frame.path}:${region.ranges[0]![0]}`] : [];
  });
  // What such tests entered was not recorded.
  const hangs = failing.every(isCutShort);
  const words = sharesOf(failing, ({ id }) => wordsOf(splitTestId(id).name));
  const raisedAt = (path: string, { on }: Statement) => places.get(`${path}:${on.first}`) ?? 0;
  const raisedIn = new Map<Statement, number>();
  for (const { path, statement, within } of sites)
    if (within) raisedIn.set(within, (raisedIn.get(within) ?? 0) + raisedAt(path, statement));

  return ({ file, path, statement, within, ...counts }) => {
    const { keyword, tokens, body } = statement;
    const beneath = isCondition(statement) ? body : [];
    const neverEntered = !hangs && beneath[0] !== undefined && !file.hasRun(beneath[0].on.first);
    const isLoop = keyword === 'for' || keyword === 'while';
    return {
      // A constant runs at import, which is for every test.
      runsIt: within ? counts.failing / failing.length : 1,
      hasOperatorOrConstant:
        isCondition(statement) || tokens.some((token) => OPERATOR_OR_CONSTANT.test(token)),
      isDefaultValue: keyword === 'def',
      raisedHere: raisedAt(path, statement),
      raisedBeneath: beneath.reduce((sum, each) => sum + raisedAt(path, each), 0),
      raisedInFunction: (within && raisedIn.get(within)) ?? 0,
      loopNeverEntered: neverEntered && isLoop,
      branchNeverEntered: neverEntered && !isLoop,
      namedAfterFunction: Math.max(
        0,
        ...wordsOf(within?.tokens[1] ?? '').map((word) => words.get(word) ?? 0),
      ),
    };
  };
}

/** For each key, the share of the tests that have it. */
function sharesOf(tests: readonly TestResult[], keysOf: (test: TestResult) => string[]): Map<string, number> {
  const shares = new Map<string, number>();
  for (const test of tests)
    for (const key of new Set(keysOf(test))) shares.set(key, (shares.get(key) ?? 0) + 1 / tests.length);
  return shares;
}

function wordsOf(name: string): string[] {
  return (
    name
      .replace(/([a-z])([A-Z])/g, '$1_$2')
      .toLowerCase()
      .match(/[a-z]{3,}/g) ?? []
  );
}
