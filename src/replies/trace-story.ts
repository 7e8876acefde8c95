import { grouped } from '../grouped.ts';
import { Executions, isAnonymous, startOf, type Execution } from '../trace/executions.ts';
import { originOf, type Origin } from '../trace/origin.ts';
import type { Story } from '../trace/trace-test.ts';
import type { Frame } from '../trace/trace.ts';
import { fit } from './text/fit.ts';
import type { Paging } from './text/page.ts';
import { lines, type Reply } from './text/reply.ts';
import {
  callText,
  executionText,
  failureText,
  fitRows,
  linksText,
  narrowed,
  outcomeText,
  type Row,
} from './trace-text.ts';

const ORIGIN_ROWS = 6;
const DEEPEST_INDENT = 8;

export function storyReply({ trace, notes }: Story, paging: Paging): Reply {
  const executions = new Executions(trace);
  const origin = originOf(executions);
  const failure = failureText(trace);
  const head = lines(
    outcomeText(trace) + failure.text,
    failure.differences.length > 0 && fit(` ${failure.differences.join('; ')}`, 80),
  );
  const [calls, back] = [
    new CallRows(executions, origin).all(),
    origin ? originRows(executions, origin) : [],
  ];
  const none = calls.length + back.length === 0 ? ["It calls none of the project's functions."] : [];
  const text = fitRows(
    head,
    [...calls, ...back],
    [...none, ...notes],
    paging,
    '; element=FUNCTION shows its values',
  );
  const { test, status, count } = trace;
  const texts = (rows: readonly Row[]) => rows.slice(1).map((row) => row.text.slice(1));
  return {
    text,
    data: {
      test,
      status,
      steps: count,
      failure: failure.text.replace(/^:? /, '') || undefined,
      differences: failure.differences,
      calls: texts(calls),
      origin: texts(back),
      notes,
    },
  };
}

/** The lines that made the wrong value, from the failure backwards. */
function originRows(executions: Executions, { failing, weights, carriers, constants }: Origin): Row[] {
  const { status } = executions.trace;
  const title: Row = {
    text: status === 'stopped' ? 'Where it was, latest first:' : 'Back from the failure:',
    weight: 0,
  };
  const maker = carriers.at(-1);
  const passesOn = new Set(carriers.slice(0, -1));
  const seen = new Set<unknown>();
  const heaviest = [...weights]
    .map(
      ([each, weight]) =>
        [
          each,
          each === maker
            ? 1
            : passesOn.has(each) || (each.frame.isTest && each !== failing)
              ? weight / 2
              : weight,
        ] as const,
    )
    .filter(([each]) => !isAnonymous(each.frame) || each === failing)
    .sort((a, b) => b[1] - a[1])
    .filter(([{ statement }]) => !seen.has(statement) && seen.add(statement))
    .slice(0, ORIGIN_ROWS);
  const ended = ({ steps }: Execution) => steps.at(-1)!.index;
  const rows = heaviest
    .map(([execution, weight], rank) => ({
      execution,
      weight: weight * (execution === failing ? 1 : rank < 4 ? 3 : 0.9),
    }))
    .sort(
      (a, b) =>
        Number(b.execution === failing) - Number(a.execution === failing) ||
        ended(b.execution) - ended(a.execution),
    )
    .map(({ execution, weight }): Row => {
      // The head says what was raised.
      const hasRaised = execution === failing || execution.result?.kind === 'exception';
      const shown = hasRaised ? { ...execution, result: undefined, effects: new Map() } : execution;
      const width = execution === maker || execution === failing ? 110 : 70;
      const text = narrowed(width, execution === failing ? 70 : 100, (each) =>
        executionText(executions, shown, each),
      );
      return {
        text: ` ${execution.frame.path}:${execution.statement.first} ${text}`,
        weight,
        under: title,
      };
    });
  const fixed = [...constants.values()]
    .filter(({ weight }) => weight > 0.3)
    .slice(0, 2)
    .map(({ path, line, weight }) => {
      const text = executions.trace.mask(executions.statementsIn(path).get(line)!.text);
      return { text: ` ${path}:${line} ${fit(text, 25)}`, weight, under: title };
    });
  return [title, ...rows, ...fixed];
}

/** The tree of calls. Repeats of a call are folded into the one that matters most. */
class CallRows {
  readonly #rows: Row[] = [];
  /** How directly a call, or one that it made, led to the failure. */
  readonly #relevance = new Map<Frame, number>();

  constructor(
    private readonly executions: Executions,
    origin: Origin | undefined,
  ) {
    for (const [{ frame }, weight] of origin?.weights ?? []) {
      for (let each: Frame | undefined = frame; each; each = each.parent)
        if (weight > (this.#relevance.get(each) ?? 0)) this.#relevance.set(each, weight);
    }
  }

  all(): Row[] {
    const title: Row = { text: 'Calls:', weight: 0 };
    const roots = this.executions.trace.frames.filter(({ parent }) => !parent);
    this.#add(roots, [], title, 1, 0.6);
    return this.#rows.length > 0 ? [title, ...this.#rows] : [];
  }

  /** The test function, comprehensions and lambdas get no row: their calls stand in their place. */
  #add(
    frames: readonly Frame[],
    chains: readonly Execution[],
    under: Row,
    depth: number,
    share: number,
  ): void {
    const [shown, linked] = [[] as Frame[], [...chains]];
    const unfold = (frame: Frame): void => {
      if (!frame.isTest && !isAnonymous(frame)) return void shown.push(frame);
      linked.push(...this.#chainsIn(frame));
      frame.children.forEach(unfold);
    };
    frames.forEach(unfold);
    const indent = ' '.repeat(Math.min(depth, DEEPEST_INDENT));
    const groups = grouped(shown, ({ path, line, phase }) => [`${path}:${line} ${phase}`]);
    const leading = new Map(
      [...groups.values()].map((group) => [
        group.reduce((a, b) =>
          this.#relevanceOf(b) >= this.#relevanceOf(a) && this.#relevanceOf(b) > 0 ? b : a,
        ),
        group,
      ]),
    );
    const others = new Set(
      [...groups.values()].flatMap((group) => (group.length <= 4 ? group : [group[0]!, group.at(-1)!])),
    );
    const isChain = (item: Frame | Execution) => 'statement' in item;
    const start = (item: Frame | Execution) =>
      isChain(item) ? startOf(item) : (item.steps[0]?.index ?? Infinity);
    for (const item of [...shown, ...linked].sort((a, b) => start(a) - start(b))) {
      if (isChain(item)) {
        this.#rows.push({
          text: `${indent}line ${item.statement.first}: ${linksText(item)}`,
          weight: under.weight || share,
          under,
        });
        continue;
      }
      const group = leading.get(item);
      const relevance = this.#relevanceOf(item);
      const isRoutine = depth > 1 && /^__\w+__$/.test(item.name) && item.name !== '__call__';
      const own =
        share *
        (isRoutine ? 0.4 : 1) *
        (item.phase === 'call' ? 1 : 0.3) *
        (group ? 1 : others.has(item) ? 0.45 : 0);
      const weight =
        own &&
        Math.max(own * (this.#relevance.size > 0 ? 0.5 : 1), relevance * (group ? 1 : 0.5) * 0.93 ** depth);
      const recurs = item.parent?.line === item.line && item.parent.parent?.line === item.line;
      const label = [
        !item.parent && item.phase !== 'call' && item.phase,
        !item.parent && item.thread > 0 && `thread ${item.thread}`,
      ]
        .filter(Boolean)
        .join(', ');
      const call = narrowed(depth === 1 || relevance > 0.7 ? 60 : 40, 80, (width) =>
        callText(this.executions, item, width),
      );
      const repeats = group && group.length > 4 ? ` (1 of ${group.length} calls)` : '';
      const row = {
        text: `${indent}${label && `${label}: `}${call}${repeats}`,
        weight: recurs && depth > 4 ? 0 : weight,
        under,
      };
      this.#rows.push(row);
      this.#add(item.children, this.#chainsIn(item), row, depth + 1, own * 0.6);
    }
  }

  #relevanceOf(frame: Frame): number {
    return this.#relevance.get(frame) ?? 0;
  }

  /** Of a loop, the last pass. */
  #chainsIn(frame: Frame): Execution[] {
    const linked = this.executions
      .of(frame)
      .filter(
        (each) => each.steps.some(({ link }) => link?.before.kind === 'table') && linksText(each) !== '',
      );
    return [...new Map(linked.map((each) => [each.statement, each])).values()];
  }
}
