import type { FixtureCost } from '../runner/types.ts';
import { emptyRun, isFailure, type Run, type RunProblem } from './run.ts';
import { fixtureKey } from './summary.ts';

/** Several machines' runs as one. Shards that do not add up to the suite are a problem, never a pass. */
export function joinRuns(runs: readonly Run[]): Run {
  const parts = runs.toSorted((a, b) => (a.shard?.index ?? 0) - (b.shard?.index ?? 0) || a.time - b.time);
  const results = new Map<string, Run['results'][number]>();
  const fixtures = new Map<string, FixtureCost>();
  let unrun = 0;
  for (const part of parts) {
    unrun += Math.max(0, part.selected - part.results.length);
    for (const result of part.results) {
      const other = results.get(result.id);
      if (!other || !isFailure(other)) results.set(result.id, result);
    }
    for (const cost of part.fixtures) {
      const { setups = 0, seconds = 0 } = fixtures.get(fixtureKey(cost)) ?? {};
      fixtures.set(fixtureKey(cost), {
        ...cost,
        setups: setups + cost.setups,
        seconds: seconds + cost.seconds,
      });
    }
  }
  const own = parts
    .flatMap((part) => part.problems)
    .filter(({ code }) => code !== 'no-tests' || results.size === 0);
  const problems = [
    ...mismatches(parts),
    ...new Map(own.map((problem) => [problem.cause, problem])).values(),
  ];
  const worked = parts.filter((part) => part.ending !== 'needless');
  const isNeedless = worked.length === 0 && problems.every(({ warning }) => warning);
  const ending = isNeedless
    ? 'needless'
    : (worked.find((part) => part.ending !== 'finished')?.ending ?? 'finished');
  const sound = ending === 'finished' && problems.every(({ warning }) => warning);
  const conditions = parts.flatMap((part) => part.conditions ?? []);
  const inputs = Object.fromEntries(conditions.flatMap((each) => Object.entries(each.inputs)));
  const earlier = parts.flatMap((part) => part.earlierFailures ?? []).filter(({ id }) => !results.has(id));
  return {
    ...emptyRun(),
    seconds: parts.reduce((sum, part) => sum + part.seconds, 0),
    ending,
    selected: results.size + unrun,
    whole: sound && (parts.some(({ whole }) => whole) || parts.every(({ shard }) => shard?.ofWhole)),
    results: [...results.values()],
    earlierFailures: [...new Map(earlier.map((result) => [result.id, result])).values()],
    fixtures: [...fixtures.values()],
    problems,
    notes: [...new Set(parts.flatMap(({ notes }) => notes))],
    conditions: sound && conditions.length === parts.length ? { ...conditions[0]!, inputs } : undefined,
  };
}

function mismatches(parts: readonly Run[]): RunProblem[] {
  const problems: RunProblem[] = [];
  const differ = (values: readonly unknown[]): boolean => new Set(values).size > 1;
  if (differ(parts.flatMap(({ conditions }) => conditions?.code ?? []))) {
    const cause = 'The runs were made on different versions of the code.';
    problems.push({ code: 'shards-differ', cause, fix: 'Run every shard on the same commit.' });
  }
  const shards = parts.flatMap(({ shard }) => shard ?? []);
  if (differ(shards.map(({ count, plan, total }) => `${count} ${plan} ${total}`))) {
    problems.push({
      code: 'shards-differ',
      cause: 'The shards split the suite in different ways, so tests may be lost or doubled.',
      fix: 'Give every shard the same options and packages, and the same .whotests folder or none.',
    });
  }
  const indexes = Array.from({ length: shards[0]?.count ?? 0 }, (_, i) => i + 1);
  const missing = indexes.filter((index) => !shards.some((shard) => shard.index === index));
  if (missing.length > 0) {
    const cause = `Of ${indexes.length} shards, these are missing: ${missing.join(', ')}.`;
    problems.push({ code: 'shard-missing', cause, fix: "Name every shard's folder." });
  }
  return problems;
}
