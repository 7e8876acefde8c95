import type { Role } from '../../attribution/recording.ts';

/** A context that pytest-cov named after a node id. `file` is relative to pytest's rootdir. */
export interface NodeContext {
  readonly file: string;
  /** The rest of the id, after the first `::`. */
  readonly name: string;
  readonly role: Role;
}

/** One that `dynamic_context = test_function` named after a module and a function. */
export interface DottedContext {
  readonly dotted: readonly string[];
}

const PHASE = /\|(setup|run|teardown)$/;
/** Anything before a `|` is a static context. A parameter may hold `|` and `::` too, so the first file wins. */
const NODE_ID = /(?:^|\|)([^|]+?\.\w+)::(.+)$/s;
const DOTTED = /(?:^|\|)((?:[^|.]+\.)+(?:test[^|.\s]*|runTest))$/;

/** Undefined for a context that names no test: the empty one, or a static context alone. */
export function parseContext(context: string): NodeContext | DottedContext | undefined {
  const phase = PHASE.exec(context);
  const [, file, name] = NODE_ID.exec(phase ? context.slice(0, phase.index) : context) ?? [];
  if (file !== undefined) {
    return {
      file: file.replaceAll('\\', '/'),
      // xdist's --dist=loadgroup adds the group to the id, where pytest itself would not accept it.
      name: name!.replace(/@[^\]]*$/, ''),
      role: (phase?.[1] ?? 'run') as Role,
    };
  }
  const dotted = DOTTED.exec(context)?.[1];
  return dotted === undefined ? undefined : { dotted: dotted.split('.') };
}
