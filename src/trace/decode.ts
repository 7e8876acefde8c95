import type { Answer } from './protocol.ts';
import type { Frame, Step, Trace, Value } from './trace.ts';

const NO_CHANGES: Step['changes'] = new Map();

/** Turns the indexes of an answer into references. */
export function decode(
  answer: Answer,
): Pick<Trace, 'status' | 'failure' | 'steps' | 'frames' | 'count' | 'passes'> {
  const values: Value[] = [];
  for (const [kind, type, text, size, digest, names = [], places = []] of answer.values) {
    const parts = names.map((name, i) => [name, values[places[i]!]!] as const);
    values.push({ kind, type, text, size: size ?? undefined, digest: digest ?? undefined, parts });
  }
  const valueAt = (index: number | null | undefined) => values[index ?? -1];

  const frames: (Frame & { steps: Step[]; children: Frame[] })[] = [];
  for (const written of answer.frames) {
    const parent = frames[written.parent ?? -1];
    const depth = parent ? parent.depth + 1 : 0;
    frames.push({ ...written, index: frames.length, parent, depth, steps: [], children: [] });
    parent?.children.push(frames.at(-1)!);
  }

  const steps: Step[] = [];
  for (const [kind, frame, line, changed, more] of answer.steps) {
    const changes = Object.entries(changed).map(([name, index]) => [name, valueAt(index)] as const);
    const own = changes.filter(([name]) => !name.startsWith('.'));
    const shared = changes.flatMap(([name, value]) =>
      name.startsWith('.') ? [[name.slice(1), value] as const] : [],
    );
    steps.push({
      index: steps.length,
      kind,
      frame: frames[frame]!,
      line,
      changes: own.length > 0 ? new Map(own) : NO_CHANGES,
      globals: shared.length > 0 ? new Map(shared) : NO_CHANGES,
      value: valueAt(more.value),
      expression: valueAt(more.expression),
      link: more.name === undefined ? undefined : { name: more.name, before: valueAt(more.before)! },
      caller: steps[more.caller ?? -1],
      skipped: more.skipped ?? 0,
      pass: more.pass,
    });
    frames[frame]!.steps.push(steps.at(-1)!);
  }

  const { status, count, passes } = answer;
  if (!answer.failure) return { status, count, passes, steps, frames };
  const { type, message, phase, place, compared: sides } = answer.failure;
  const compared = sides && { operator: sides[0], left: values[sides[1]]!, right: values[sides[2]]! };
  return { status, count, passes, steps, frames, failure: { type, message, phase, place, compared } };
}
