import type { Reach } from '../attribution/file-attribution.ts';
import type { SourceFile } from '../python/structure-types.ts';
import type { Result } from './verdict-store.ts';
import type { Depth, Mutant } from '../mutants/mutants.ts';
import type { FunctionToVerify } from './subject.ts';
import {
  isKill,
  type FunctionVerdict,
  type MutantReport,
  type Status,
  type Survivor,
  type Verdict,
} from './verdict.ts';

export interface Assessment extends FunctionVerdict {
  readonly mutants: readonly MutantReport[];
}

/** A function's verdict from the stored results that still hold. Nothing runs. */
export function assess(subject: FunctionToVerify, depth: Depth): Assessment {
  const { path, name, line, verdictInputs, reach } = subject;
  const mutants = subject
    .mutants(depth)
    .filter((mutant) => !verdictInputs.only || subject.isTriable(mutant))
    .map((mutant) =>
      reportOf(subject, mutant, subject.isTriable(mutant) ? subject.resultOf(mutant) : undefined),
    );
  const counts = countsOf(mutants);
  const bodies = mutants.filter(({ operator }) => operator === 'body');
  const isDone = (some: readonly MutantReport[]): boolean => some.every(({ status }) => status !== 'pending');
  const isBegun = bodies.length > 0 ? isDone(bodies) : counts.survived > 0;
  const reached = isDone(mutants) ? depth : isBegun ? 'quick' : undefined;

  const own = reached ? verdictOf(mutants, reach) : reach;
  const doubt = own === 'checked' ? outerGuardOf(subject) : undefined;
  const verdict = doubt?.verdict ?? own;
  const hasMethods =
    subject.onlyDeclares &&
    subject.file.source.structure.definitions.some(
      (each) => each.kind === 'method' && each.name.startsWith(`${name}::`),
    );
  const reason = doubt?.reason ?? reasonOf(mutants, reach);
  return {
    path,
    name,
    line,
    verdict,
    ...(reached && reach !== 'untested' && mutants.length > 0 && { depth: reached }),
    stale: false,
    ...(reason && { reason }),
    ...(hasMethods && { withoutMethods: true }),
    counts,
    survivors: survivorsOf(mutants),
    mutants,
  };
}

/** A view is checked only if the guards of its class and its router are. */
function outerGuardOf({ guardedBy }: FunctionToVerify): { verdict: Verdict; reason: string } | undefined {
  const [open] = guardedBy
    .flatMap((outer) => assess(outer, 'quick').mutants.map((mutant) => ({ ...mutant, owner: outer.name })))
    .filter(({ operator, status }) => operator === 'guard' && !isKill(status))
    .sort((a, b) => Number(b.status === 'survived') - Number(a.status === 'survived'));
  if (!open) return undefined;
  return open.status === 'survived'
    ? { verdict: 'partly-checked', reason: `no test checks the guard \`${open.before}\` of ${open.owner}` }
    : { verdict: 'executed', reason: `the guard \`${open.before}\` of ${open.owner} is undecided` };
}

const onlyCrash = (mutants: readonly MutantReport[]): boolean =>
  mutants.length > 0 && mutants.every(({ status }) => status === 'crash');

/** What the results of a function's mutants amount to. */
export function verdictOf(mutants: readonly MutantReport[], reach: Reach): Verdict {
  if (reach === 'untested') return reach;
  const counts = countsOf(mutants);
  const bodies = mutants.filter(({ operator }) => operator === 'body');
  const caught = mutants.some(({ status }) => isKill(status));
  const bodyCanGo = bodies.length > 0 && bodies.every(({ status }) => status === 'survived');
  const bodyUnknown = bodies.some(({ status }) => status === 'unverified');
  if (bodyCanGo) return reach === 'import-only' ? reach : 'pseudo-tested';
  if (caught && counts.survived + counts.blocked + counts.uncovered > 0) return 'partly-checked';
  if (caught && counts.unverified + counts.pending === 0 && !onlyCrash(mutants)) return 'checked';
  return counts.survived + counts.blocked > 0 && !bodyUnknown && reach === 'executed'
    ? 'partly-checked'
    : reach;
}

/** Why those results give no verdict, or not a whole one. */
export function reasonOf(mutants: readonly MutantReport[], reach: Reach): string | undefined {
  const unverified = mutants.find(({ status }) => status === 'unverified')?.reason;
  if (unverified !== undefined || reach === 'untested') return unverified;
  if (onlyCrash(mutants)) return 'its mutants only crash, which any test would notice';
  return mutants.length === 0 ? 'there is nothing to mutate' : undefined;
}

/** The verdict to show for a function that was verified earlier: as it holds today, or as it was, stale. */
export function storedVerdict(subject: FunctionToVerify): Assessment | undefined {
  const summary = subject.verdictInputs.verdictStore.summary(subject.path, subject.name);
  if (!summary) return undefined;
  const now = assess(subject, summary.depth);
  const { file } = subject;
  const isSame = summary.fingerprint === subject.fingerprint;
  if (now.counts.pending === 0 && (isSame || !file.isEdited(subject.name))) return now;
  // A verdict from before an operator existed never held for that operator's mutants.
  const isUntried = (mutant: Mutant): boolean =>
    subject.isTriable(mutant) && subject.history(mutant).length === 0;
  const isUnproven = summary.verdict === 'checked' || summary.verdict === 'executed';
  if (isSame && isUnproven && subject.mutants(summary.depth).some(isUntried)) return now;
  const mutants = subject
    .mutants(summary.depth)
    .map((mutant) =>
      reportOf(
        subject,
        mutant,
        isSame ? (subject.resultOf(mutant) ?? subject.history(mutant)[0]) : undefined,
      ),
    );
  const { verdict, depth } = summary;
  return {
    ...now,
    verdict,
    depth,
    stale: true,
    counts: countsOf(mutants),
    survivors: survivorsOf(mutants),
  };
}

const OWNERSHIP =
  /owner|user|tenant|account|org|group|household|team|author|customer|member|shar|public|private/i;

/** 0 for a guard, 1 for a filter that seems to keep users' data apart, 2 for another filter, 3 for the rest. */
export function urgencyOf({ operator, removed = '' }: MutantReport): number {
  if (operator === 'filter') return OWNERSHIP.test(removed) ? 1 : 2;
  return operator === 'guard' ? 0 : 3;
}

/** A replaced body comes first, since the other survivors follow from it. */
export function survivorsOf(mutants: readonly MutantReport[]): Survivor[] {
  const rank = (report: MutantReport): number => (report.operator === 'body' ? -1 : urgencyOf(report));
  return mutants
    .filter((report): report is Survivor => report.status === 'survived')
    .sort((a, b) => rank(a) - rank(b));
}

export function countsOf(mutants: readonly MutantReport[]): Record<Status, number> {
  const counts = {
    assertion: 0,
    crash: 0,
    timeout: 0,
    survived: 0,
    blocked: 0,
    uncovered: 0,
    unverified: 0,
    pending: 0,
  };
  for (const { status } of mutants) counts[status]++;
  return counts;
}

function reportOf(
  subject: FunctionToVerify,
  mutant: Mutant,
  result: Result | undefined,
): MutantReport | Survivor {
  const { id, operator, line, column, endLine, endColumn, replacement } = mutant;
  const change = wording(subject.file.source, mutant);
  const place = { id, operator, line, column, endLine, endColumn, replacement, ...change };
  if (result) {
    const { status, killer, reason, tests = [], testCount = 0 } = result;
    return {
      ...place,
      status,
      ...(killer && { killer }),
      ...(reason && { reason }),
      ...(status === 'survived' && { tests, testCount, ...assertionOf(subject, result) }),
    };
  }
  if (subject.isTriable(mutant)) return { ...place, status: 'pending' };
  const { tests, atImport } = subject.coverageOf(mutant);
  if (tests.length === 0 && !atImport) return { ...place, status: 'uncovered' };
  return { ...place, status: 'unverified', reason: 'the tests that run it fail, are skipped or are flaky' };
}

function assertionOf(
  { verdictInputs }: FunctionToVerify,
  { assertion }: Result,
): Pick<Survivor, 'assertion' | 'whyNoAssertion'> {
  if (typeof assertion !== 'object') return assertion ? { whyNoAssertion: assertion } : {};
  const { hash, ...rest } = assertion;
  return verdictInputs.attribution.sources.read(rest.path)?.hash === hash ? { assertion: rest } : {};
}

export const isSought = ({ assertion, whyNoAssertion }: Survivor): boolean =>
  Boolean(assertion ?? whyNoAssertion);

const WIDTH = 40;
const REMOVED_WIDTH = 60;
/** Code of fewer characters than this is shown with the rest of its line. */
const BARE = 12;

/** The code and its mutant as short lines that show where they differ. */
function wording(
  { text }: SourceFile,
  { operator, start, end, replacement, removed }: Mutant,
): Pick<MutantReport, 'before' | 'after' | 'removed'> {
  if (operator === 'body') return { before: 'body', after: replacement };
  if (removed !== undefined) {
    const characters = [...removed.replace(/(?<=[([])\s+|,?\s+(?=[)\]])/g, '').replace(/\s+/g, ' ')];
    const before =
      characters.slice(0, REMOVED_WIDTH).join('') + (characters.length > REMOVED_WIDTH ? '…' : '');
    return { before, after: 'removed', removed: before };
  }
  const original = text.slice(start, end);
  const hasContext = operator === 'constant' || original.length < BARE;
  const head = hasContext ? text.slice(text.lastIndexOf('\n', start) + 1, start) : '';
  const tail = hasContext ? /^[^\n#]*/.exec(text.slice(end, end + WIDTH))![0] : '';
  const [before, after] = [original, replacement].map((code) =>
    (head + code + tail).replace(/\s+/g, ' ').trim(),
  ) as [string, string];
  let same = 0;
  while (same < before.length && before[same] === after[same]) same++;
  const from = same > WIDTH / 2 && before.length > WIDTH ? same - WIDTH / 2 : 0;
  const cut = (line: string): string => {
    const rest = [...line.slice(from)];
    return (from > 0 ? '…' : '') + rest.slice(0, WIDTH).join('') + (rest.length > WIDTH ? '…' : '');
  };
  return { before: cut(before), after: cut(after) };
}
