import { modelFailure } from '../model/choose.ts';
import { codeIn, type Message, type Model } from '../model/model.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { untilAborted } from '../mutants/worker.ts';
import type { Gap, OpenMutant } from './gaps.ts';
import type { GeneratorRunner } from './generator-runner.ts';
import type { Draft, Imports } from './protocol.ts';

const MOST_ROUNDS = 3;
const GAPS_PER_ROUND = 6;
/** A longer module is shown in part: its imports, and the functions that have gaps. */
const LONGEST_SOURCE = 12_000;

export interface ModelWork {
  readonly name: string;
  readonly rounds: number;
  readonly proposed: number;
  /** Why the model gave fewer tests than it might have. */
  readonly problem?: string;
}

interface Task {
  readonly source: SourceFile;
  readonly mutants: readonly OpenMutant[];
  readonly suspectProbes: readonly number[];
  readonly seconds: number;
  gapsLeftBy(drafts: readonly Draft[]): Gap[];
}

/** Asks for tests that close the gaps, runs what comes back, and says what was wrong with it in the next round. */
export async function askModel(
  runner: GeneratorRunner,
  model: Model,
  found: { readonly drafts: readonly Draft[]; readonly imports: Imports },
  task: Task,
): Promise<{ drafts: readonly Draft[]; imports: Imports; work: ModelWork }> {
  let { drafts, imports } = found;
  let [rounds, proposed] = [0, 0];
  let problem: string | undefined;
  let exchange: Message[] = [];
  const deadline = performance.now() + task.seconds * 1000;
  const outOfTime = AbortSignal.timeout(Math.ceil(task.seconds * 1000));
  const signal = runner.signal ? AbortSignal.any([runner.signal, outOfTime]) : outOfTime;
  while (rounds < MOST_ROUNDS && !outOfTime.aborted) {
    const gaps = task.gapsLeftBy(drafts).slice(0, GAPS_PER_ROUND);
    if (gaps.length === 0) break;
    let answer: string;
    try {
      answer = await untilAborted(
        model.complete(
          [{ role: 'user', content: question(runner.subject.module, task.source, gaps) }, ...exchange],
          signal,
        ),
        signal,
      );
    } catch (error) {
      runner.signal?.throwIfAborted();
      const late = `The model did not answer in the ${Math.round(task.seconds)} s that the budget left it.`;
      problem = outOfTime.aborted ? late : modelFailure(error);
      break;
    }
    rounds++;
    const killed = new Set(drafts.flatMap(({ kills }) => kills));
    const mutants = task.mutants.filter(({ id }) => !killed.has(id));
    const request = { proposal: codeIn(answer), imports, mutants, suspectProbes: task.suspectProbes };
    const checked = await runner.run('checkModelTests', request, {
      limitSeconds: Math.min(10, Math.max(2, (deadline - performance.now()) / 1000)),
    });
    let faults = ['Running those tests ended or froze Python.'];
    if (!('crashed' in checked)) {
      faults = Object.entries(checked.rejected).map(([name, why]) => `${name} ${why}`);
      proposed += faults.length + checked.drafts.length;
      [drafts, imports] = [[...drafts, ...checked.drafts], checked.imports];
      if (faults.length + checked.drafts.length === 0)
        faults = ['That answer held no top-level test function.'];
    }
    const feedback = `These were dropped:\n${faults.slice(0, 10).join('\n')}\nWrite new tests for the gaps.`;
    exchange =
      faults.length === 0
        ? []
        : [
            { role: 'assistant', content: answer.slice(0, 4000) },
            { role: 'user', content: feedback },
          ];
  }
  if (rounds > 0 && proposed === 0) problem ??= "The model's answers held no test that could be run.";
  return { drafts, imports, work: { name: model.name, rounds, proposed, ...(problem && { problem }) } };
}

function question(module: string, source: SourceFile, gaps: readonly Gap[]): string {
  const lines = source.text.split('\n');
  const wanted = gaps.flatMap(({ definition, missing, survivors }) => [
    ...missing.slice(0, 4).map(([first]) => `- In ${definition}, no test runs: ${lines[first - 1]?.trim()}`),
    ...survivors.slice(0, 4).map(({ line, before, after }) => {
      return `- In ${definition}, no test fails when \`${before}\` becomes \`${after}\` in: ${lines[line - 1]?.trim()}`;
    }),
  ]);
  return [
    `This is the Python module \`${module}\`:`,
    `\`\`\`python\n${excerpt(source, gaps)}\n\`\`\``,
    `Its tests have these gaps:\n${wanted.join('\n')}`,
    'Write pytest tests that close the gaps and pass on this code. Use top-level `def test_...` functions ' +
      `with assertions, and import what they need from \`${module}\`. Use no network, no other programs, ` +
      'and no files outside tmp_path. Answer with one Python code block.',
  ].join('\n\n');
}

function excerpt({ text, structure }: SourceFile, gaps: readonly Gap[]): string {
  if (text.length <= LONGEST_SOURCE) return text.trimEnd();
  const lines = text.split('\n');
  const owners = gaps.map(({ definition }) => definition.split('::')[0]!);
  const shown = structure.definitions.flatMap(({ name, kind, firstLine, bodyLine, lastLine }) => {
    if (kind === 'class') return owners.includes(name) ? lines.slice(firstLine - 1, bodyLine - 1) : [];
    const needed =
      gaps.some(({ definition }) => definition === name) ||
      owners.some((owner) => name === `${owner}::__init__`);
    return needed ? [...lines.slice(firstLine - 1, lastLine), ''] : [];
  });
  const imports = lines.filter((line) => /^(import |from \S+ import [^(])/.test(line));
  return [...imports, '', ...shown].join('\n').slice(0, 2 * LONGEST_SOURCE);
}
