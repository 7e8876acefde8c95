import type { LineRange } from '../attribution/lines.ts';
import { flatten } from '../python/align.ts';
import { codeOf } from '../python/fingerprint.ts';
import { isString, nesting } from '../python/lines.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { SourceFile } from '../python/structure-types.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { assignmentOf, boundBy, dottedAt, headerOf, localsOf, namesIn, targetsOf } from './bindings.ts';
import { bodyLinesOf, linesOf, nameOf } from './edits.ts';
import { QUIET_MODULES } from './effects.ts';
import { sitesIn } from './mentions.ts';
import { perVersion } from '../python/per-version.ts';

/** A statement that leaves a value where a later call, and so a later test, may find it. */
export interface Store {
  /**
   * `global`: under a name of the module. `attribute`: on a class or another module. `closure`: in a variable
   * of an enclosing function, or a default argument. `instance`: on an object, by a function that looks first.
   */
  readonly kind: 'global' | 'attribute' | 'closure' | 'instance';
  readonly key: string;
  readonly lines: LineRange;
}

/** What matters about a function when following a cached result. */
export interface Routine {
  readonly path: string;
  /** `Cart::total` */
  readonly name: string;
  readonly shortName: string;
  /** The class or function that it is defined in. */
  readonly parent: string | undefined;
  /** It is defined inside a function. */
  readonly isInner: boolean;
  readonly lines: LineRange;
  readonly decorators: readonly string[];
  readonly steps: readonly Step[];
  readonly stores: readonly Store[];
}

interface Step {
  readonly lines: LineRange;
  readonly names: readonly string[];
  /** It calls something that no name in the source stands for. */
  readonly isDynamic: boolean;
}

export interface FileState {
  readonly routines: readonly Routine[];
  /** Names bound at import, with the names that each was made from: aliases, tables, instances, subclasses. */
  readonly links: readonly (readonly [name: string, from: readonly string[]])[];
  /** Names bound as in `f = lru_cache()(g)`. */
  readonly wrapped: readonly (readonly [name: string, from: readonly string[]])[];
}

export const CACHING = /cache|memo|^once$|lazy|singleton|reify/i;
const EVERYDAY = /^(?:__\w+__|append|extend|pop|items|keys|values|join|split|format|copy)$/;
const NO_NAMES: ReadonlySet<string> = new Set();
const MUTATORS = new Set(
  'append appendleft add update setdefault extend insert pop popitem remove discard clear set put'.split(' '),
);

export const stateOf = perVersion((file): FileState => {
  const routines: Routine[] = [];
  const links: [string, string[]][] = [];
  const wrapped: [string, string[]][] = [];
  for (const { scope, statement } of sitesIn(file, () => true)) {
    if (statement.keyword === 'def' && definedName(statement))
      routines.push(routineOf(file, [...scope, statement]));
    else if (scope.every(({ keyword }) => keyword === 'class')) {
      const value = assignmentOf(statement)?.value ?? statement.tokens;
      const from = namesIn(value.filter((token, i) => !isString(token) && mayLeadToCode(value, i, NO_NAMES)));
      const isCache = value.includes('(') && dottedAt(value).some((name) => CACHING.test(name));
      for (const name of boundBy(statement)) {
        const isPlainImport = /^(?:import|from)$/.test(statement.keyword) && !statement.tokens.includes('as');
        if (!isPlainImport) links.push([name, from]);
        if (isCache) wrapped.push([name, namesIn(value.slice(value.indexOf('(')))]);
      }
    }
  }
  return { routines, links, wrapped };
});

function routineOf(file: SourceFile, scope: readonly Statement[]): Routine {
  const definition = scope.at(-1)!;
  const locals = localsOf(definition);
  const outer = scope.slice(0, -1).filter(({ keyword }) => keyword === 'def');
  const variables = new Set([...locals, ...outer.flatMap((each) => [...localsOf(each)])]);
  const steps = flatten(codeOf(definition.body)).map((statement): Step => {
    const { tokens } = statement;
    return {
      lines: linesOf(statement),
      names: namesIn(tokens.filter((_, i) => mayLeadToCode(tokens, i, variables))),
      isDynamic: tokens.some(
        (token, i) =>
          tokens[i + 1] === '(' &&
          tokens[i - 1] !== '.' &&
          (variables.has(token) || token === ']' || token === ')'),
      ),
    };
  });
  return {
    path: file.path,
    name: nameOf(scope),
    shortName: definedName(definition)!,
    parent: scope.length > 1 ? definedName(scope.at(-2)!) : undefined,
    isInner: scope.at(-2)?.keyword === 'def',
    lines: bodyLinesOf(definition),
    decorators: definition.decorators.flatMap(({ tokens }) => dottedAt(tokens, 1).at(-1) ?? []),
    steps,
    stores: storesIn(file, scope),
  };
}

/** Prose, variables, `re.compile` and the methods of every string or list would lead everywhere. */
function mayLeadToCode(tokens: readonly string[], i: number, variables: ReadonlySet<string>): boolean {
  const token = tokens[i]!;
  if (isString(token)) return /^\w?f|^\S+$/i.test(token);
  if (tokens[i - 1] !== '.') return !variables.has(token) && tokens[i + 1] !== '=';
  const receiver = tokens[i - 2]!;
  if (receiver === 'self' || receiver === 'cls') return true;
  const isStandard = QUIET_MODULES.has(receiver) && tokens[i - 3] !== '.' && !variables.has(receiver);
  return !isStandard && !EVERYDAY.test(token);
}

/** The stores of the function at the end of `scope`. */
export function storesIn(file: SourceFile, scope: readonly Statement[]): Store[] {
  const definition = scope.at(-1)!;
  const statements = flatten(codeOf(definition.body));
  const aliases = new Map<string, readonly string[]>();
  const seen = new Set<string>();
  const stores: Store[] = [];
  let locals: ReadonlySet<string> | undefined;
  const isLocal = (name: string): boolean => (locals ??= localsOf(definition)).has(name);

  function classify(written: readonly string[], isRebound: boolean): Pick<Store, 'kind' | 'key'> | undefined {
    const [first, ...rest] = written;
    if (first === undefined) return undefined;
    const chain = isRebound && rest.length === 0 ? written : [...(aliases.get(first) ?? [first]), ...rest];
    const [root, key] = [chain[0]!, chain.findLast((name) => name !== '__dict__')!];
    if (!isLocal(root)) {
      const isCaptured = scope
        .slice(0, -1)
        .some((each) => each.keyword === 'def' && localsOf(each).has(root));
      return { kind: isCaptured ? 'closure' : chain.length === 1 ? 'global' : 'attribute', key };
    }
    if (chain.length === 1) {
      const start = headerOf(definition).parameters.find(({ name }) => name === root)?.default ?? [];
      return !isRebound && /^[[{(]/.test(start.at(-2) ?? '') ? { kind: 'closure', key } : undefined;
    }
    // A class that is being made is nobody else's yet.
    const isMaking = /^__(?:init|init_subclass)__$/.test(definedName(definition)!);
    const isOnClass = (/^(?:cls|mcs)$/.test(root) && !isMaking) || chain.includes('__class__');
    if (isOnClass || (root === 'self' && !isRebound && isClassAttribute(file, key)))
      return { kind: 'attribute', key };
    const isOwn = root === 'self' || isRebound || chain.includes('__dict__');
    return isOwn && seen.has(chain[1]!) ? { kind: 'instance', key } : undefined;
  }

  for (const statement of statements) {
    const { tokens } = statement;
    const note = (target: readonly string[], isRebound: boolean): void => {
      const store = classify(target, isRebound);
      // A flag keeps no result.
      const isFlag =
        store?.kind === 'instance' && /^(?:True|False|None)$/.test(tokens.at(-1)!) && tokens.at(-2) === '=';
      if (store && !isFlag) stores.push({ ...store, lines: linesOf(statement) });
    };
    for (const target of targetsOf(statement)) {
      const isType = target[0] === 'type' && target[1] === '(';
      const chain = isType ? [target[2]!, '__class__', ...dottedAt(target, 5)] : dottedAt(target);
      note(chain, target.at(-1) !== ']');
    }
    tokens.forEach((token, i) => {
      if (tokens[i - 1] === '.') return;
      if (token === 'setattr') {
        const owner = dottedAt(tokens, i + 2);
        const name = tokens[i + 2 + owner.length * 2] ?? '';
        return note([...owner, isString(name) ? name.slice(1, -1) : '__dict__'], true);
      }
      const chain = tokens[i + 1] === '.' ? dottedAt(tokens, i) : [];
      if (!MUTATORS.has(chain.at(-1) ?? '') || tokens[i + chain.length * 2 - 1] !== '(') return;
      if (chain.at(-1) === 'setdefault') seen.add(chain[1]!);
      note(chain.slice(0, -1), false);
    });
    const { targets = [], value = [] } = assignmentOf(statement) ?? {};
    const source = dottedAt(value);
    if (targets[0]?.length === 1 && source.length * 2 - 1 === value.length)
      aliases.set(targets[0][0]!, source);
    // Only a look before the store makes it a cache.
    for (const name of namesIn(targets.length > 0 ? value : tokens)) seen.add(name);
  }
  return definedName(definition) === '__init__' ? stores.filter(({ kind }) => kind !== 'instance') : stores;
}

const classAttributes = perVersion(
  (file) =>
    new Set(
      flatten(outlineOf(file).body)
        .filter(({ keyword }) => keyword === 'class')
        .flatMap(({ body }) =>
          body.filter((each) => assignmentOf(each)?.value.some((token) => nesting(token) > 0)),
        )
        .flatMap(boundBy),
    ),
);

/** Whether a class in this file binds the name to a container, which all its instances then share. */
function isClassAttribute(file: SourceFile, name: string): boolean {
  return classAttributes(file).has(name);
}
