import { flatten } from '../python/align.ts';
import { codeOf } from '../python/fingerprint.ts';
import { isNumber, isString, nesting } from '../python/lines.ts';
import { definedName, type Statement } from '../python/outline.ts';
import type { Import, SourceFile } from '../python/structure-types.ts';
import { isName } from '../python/tokens.ts';
import { outlineOf } from '../python/outline-cache.ts';
import { assignmentOf, boundBy, dottedAt, headerOf, targetsOf } from './bindings.ts';

/**
 * How far running a statement at import can reach.
 * `names`: it binds names and does nothing else. `module`: it runs code, which may fail or leave anything in
 * the module. `process`: it acts on something outside the module.
 */
export type Reach = 'names' | 'module' | 'process';

const words = (text: string): ReadonlySet<string> => new Set(text.split(/\s+/));
/** Decorators that give their function to nobody. */
const QUIET_DECORATORS = words(`property setter getter deleter staticmethod classmethod cached_property cache
  lru_cache contextmanager asynccontextmanager overload override final abstractmethod`);
/** DependencyHashes that do nothing with a subclass's members. */
const QUIET_BASES = words('object ABC Generic dict list set tuple str int float bytes Exception Warning');
/** Modules of the standard library that every supported Python has, and whose import changes nothing. */
export const QUIET_MODULES =
  words(`abc argparse array ast asyncio base64 bisect calendar codecs collections contextlib
  copy csv dataclasses datetime decimal difflib enum errno fnmatch fractions functools glob hashlib heapq hmac
  html inspect io itertools json logging math numbers operator os os.path pathlib pickle platform pprint queue
  random re secrets shlex shutil socket statistics string struct subprocess sys tempfile textwrap threading
  time traceback types typing unicodedata unittest urllib.parse uuid warnings weakref collections.abc`);
const LITERAL_PUNCTUATION = words('( ) [ ] { } , : True False None ...');

export interface Surroundings {
  /** The classes of the workspace that have this name. */
  classesNamed(name: string): readonly Statement[];
  /** Whether this import is known to work and to run nothing new. */
  isProven(file: SourceFile, entry: Import): boolean;
}

export const isImport = ({ keyword }: Statement): boolean => keyword === 'import' || keyword === 'from';

export function importsOf({ structure }: SourceFile, { on }: Statement): Import[] {
  return structure.imports.filter(({ line }) => line === on.first);
}

/** Whether an import takes only from modules whose import changes nothing. */
export function isQuiet(file: SourceFile, statement: Statement): boolean {
  return importsOf(file, statement).every(({ module }) => QUIET_MODULES.has(module));
}

export function reachOf(statement: Statement, file: SourceFile, around: Surroundings): Reach {
  if (onlyBinds(statement, file, around)) return 'names';
  const own = new Set(
    flatten(outlineOf(file).body)
      .filter((each) => !isImport(each))
      .flatMap(boundBy),
  );
  const actsOutside = (each: Statement): boolean => {
    const targets = targetsOf(each);
    if (targets.length > 0) return targets.some((target) => target.length > 1 && !own.has(target[0]!));
    if (each.keyword !== '' || !each.tokens.includes('(')) return false;
    // A method of the module's own object stays there. A function called for its effect may do anything.
    return !own.has(each.tokens[0]!) || each.tokens[1] === '(';
  };
  return flatten([statement]).some(actsOutside) ? 'process' : 'module';
}

function onlyBinds(statement: Statement, file: SourceFile, around: Surroundings): boolean {
  const { keyword, tokens } = statement;
  if (keyword === 'pass' || (keyword === '' && isPlainValue(tokens))) return true;
  if (isImport(statement)) {
    return importsOf(file, statement).every(
      (entry) =>
        entry.name !== '*' &&
        entry.module !== '__future__' &&
        (QUIET_MODULES.has(entry.module) || around.isProven(file, entry)),
    );
  }
  if (keyword === 'def' && statement.isClause) {
    const { parameters, returns } = headerOf(statement);
    return (
      statement.decorators.every(isQuietDecorator) &&
      parameters.every((each) => isPlainValue(each.default) && !calls(each.annotation)) &&
      !calls(returns)
    );
  }
  if (keyword === 'class' && statement.isClause) {
    return (
      isPlainClass(statement, around) && codeOf(statement.body).every((each) => onlyBinds(each, file, around))
    );
  }
  const assignment = assignmentOf(statement);
  return (
    assignment !== undefined &&
    !assignment.isAugmented &&
    assignment.targets.length === 1 &&
    assignment.targets[0]!.length === 1 &&
    !calls(assignment.annotation) &&
    isPlainValue(assignment.value)
  );
}

export function isQuietDecorator({ tokens }: Statement): boolean {
  return QUIET_DECORATORS.has(dottedAt(tokens, 1).at(-1) ?? '');
}

const calls = (tokens: readonly string[]): boolean => tokens.includes('(');

/** Literals, names, and displays of them. */
function isPlainValue(tokens: readonly string[]): boolean {
  return tokens.every((token, i) => {
    const previous = tokens[i - 1] ?? ',';
    const followsValue =
      isName(previous) || nesting(previous) < 0 || isString(previous) || isNumber(previous);
    if (token === '(' || token === '[') return !followsValue;
    if (token === '-') return !followsValue && isNumber(tokens[i + 1] ?? '');
    if (isString(token)) return /^[rub]*['"]/i.test(token);
    return LITERAL_PUNCTUATION.has(token) || isNumber(token) || isName(token) || token === '.';
  });
}

/** Whether making this class runs no code that looks at its members: no decorator, metaclass or hook. */
export function isPlainClass(
  definition: Statement,
  around: Surroundings,
  seen = new Set<Statement>(),
): boolean {
  if (seen.has(definition)) return true;
  seen.add(definition);
  const hasHook = flatten(definition.body).some((each) => definedName(each) === '__init_subclass__');
  if (hasHook || definition.decorators.length > 0) return false;
  return headerOf(definition).parameters.every(({ default: base }) => {
    if (base.includes('=') || calls(base)) return false;
    const name = dottedAt(base).at(-1) ?? '';
    const own = around.classesNamed(name).filter((each) => each !== definition);
    if (own.length > 0) return own.every((each) => isPlainClass(each, around, seen));
    return QUIET_BASES.has(name) || (base.length === 1 && /(?:Error|Warning)$/.test(name));
  });
}

/** Whether a statement that only binds names could still fail, because it looks some up. */
export function looksUpNames(statement: Statement): boolean {
  if (statement.keyword === 'from') return true;
  const assignment = assignmentOf(statement);
  if (assignment) return [...assignment.annotation, ...assignment.value].some(isForeignName);
  if (definedName(statement) === undefined) return statement.keyword === '' && statement.tokens.some(isName);
  const { parameters, returns } = headerOf(statement);
  const tokens = [...parameters.flatMap((each) => [...each.annotation, ...each.default]), ...returns];
  return (
    [...tokens, ...statement.decorators.flatMap((each) => each.tokens)].some(isForeignName) ||
    (statement.keyword === 'class' && statement.body.some(looksUpNames))
  );
}

function isForeignName(token: string): boolean {
  return (
    isName(token) && !QUIET_BASES.has(token) && !/^(?:bool|property|staticmethod|classmethod)$/.test(token)
  );
}
