import type { LineRange } from '../../attribution/lines.ts';
import { flatten } from '../../python/align.ts';
import { codeOf } from '../../python/fingerprint.ts';
import { isString } from '../../python/lines.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { perVersion } from '../../python/per-version.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { closerOf, isName } from '../../python/tokens.ts';
import { assignmentOf, boundBy, dottedAt, isImport, localsOf, namesIn } from './bindings.ts';
import { bodyLinesOf, linesOf, nameOf } from './edits.ts';
import { sitesIn } from './mentions.ts';

/** A function of the project, with the names that each of its statements may call. */
export interface ProjectFunction {
  readonly path: string;
  /** `Cart::total` */
  readonly name: string;
  readonly shortName: string;
  readonly definition: Statement;
  /** The class or function that it is defined in. */
  readonly parent: Statement | undefined;
  readonly lines: LineRange;
  /** The last name of each decorator, less those that only call the function. */
  readonly decorators: readonly string[];
  readonly steps: readonly Step[];
}

export interface Step {
  readonly statement: Statement;
  readonly lines: LineRange;
  readonly names: readonly string[];
  /** It calls a variable or an expression, so its text does not say which function. */
  readonly isIndirect: boolean;
}

export interface FileFunctions {
  readonly functions: readonly ProjectFunction[];
  /** Names bound at import, with the names that each was made from: aliases, tables, instances, subclasses. */
  readonly links: readonly (readonly [name: string, from: readonly string[]])[];
}

const PLAIN_DECORATOR =
  /^(?:property|[gs]etter|deleter|(?:static|class|abstract)method|overload|override|final|wraps|(?:async)?contextmanager|fixture|dataclass|total_ordering)$/;
const BUILTIN_METHOD = /^(?:__\w+__|append|extend|pop|items|keys|values|join|split|format|copy)$/;
/** A regular expression, known by a range of characters such as `[a-z]`. */
const PATTERN = /a-z|a-f|0-9/i;
const NO_NAMES: ReadonlySet<string> = new Set();

/** How a class's member is written in `names` and `links`, so that `super()` does not match a method `super`. */
export const asMember = (name: string): string => `.${name}`;

/** How an assignment to a member is written. It calls a setter or a descriptor, and no method of that name. */
export const asAssignment = (name: string): string => `=${name}`;

export const isSpecial = (name: string): boolean => /^__\w+__$/.test(name);

export const functionsOf = perVersion((file): FileFunctions => {
  const functions: ProjectFunction[] = [];
  const links: [string, string[]][] = [];
  const imported = new Set(
    file.structure.imports.flatMap(({ module, name, alias }) =>
      !name && /^(?:re|os|sys|json|math|time|typing|copy)$/.test(module) ? (alias ?? module) : [],
    ),
  );
  for (const { scope, statement } of sitesIn(file, () => true)) {
    if (statement.keyword === 'def' && definedName(statement))
      functions.push(functionOf(file, [...scope, statement], imported));
    else if (scope.every(({ keyword }) => keyword === 'class')) {
      if (isImport(statement)) {
        links.push(...aliasesOf(statement, scope.length > 0));
        continue;
      }
      const value = assignmentOf(statement)?.value ?? statement.tokens;
      const from = value.filter((token, i) => !isString(token) && mayNameCode(value, i, NO_NAMES, imported));
      const names = from.flatMap((token) => (isName(token) ? [token, asMember(token)] : []));
      for (const name of boundBy(statement))
        for (const key of scope.length > 0 ? [asMember(name), asAssignment(name)] : [name])
          links.push([key, names]);
    }
  }
  return { functions, links };
});

function aliasesOf({ tokens }: Statement, isInClass: boolean): [string, string[]][] {
  return tokens.flatMap((token, i): [string, string[]][] => {
    if (token !== 'as') return [];
    const [original, alias] = [tokens[i - 1]!, tokens[i + 1]!];
    return [[isInClass ? asMember(alias) : alias, [original, asMember(original)]]];
  });
}

export function decoratorsOf({ decorators }: Statement): string[] {
  return decorators
    .map(({ tokens }) => dottedAt(tokens, 1))
    .flatMap((names) => (names.includes('mark') ? [] : (names.at(-1) ?? [])))
    .filter((name) => !PLAIN_DECORATOR.test(name));
}

function functionOf(
  file: SourceFile,
  scope: readonly Statement[],
  standardModules: ReadonlySet<string>,
): ProjectFunction {
  const definition = scope.at(-1)!;
  const variables = new Set(scope.flatMap((each) => (each.keyword === 'def' ? [...localsOf(each)] : [])));
  const statements = flatten(codeOf(definition.body));
  // An import inside a function binds a variable that does name code.
  for (const each of statements) if (isImport(each)) for (const name of boundBy(each)) variables.delete(name);
  // `cls()` calls the special methods of the function's own class.
  const owner = scope.findLast(({ keyword }) => keyword === 'class');
  const makesOwnClass = (token: string): boolean => token === 'cls' && owner !== undefined;
  const steps = statements.map((statement): Step => {
    const { tokens } = statement;
    const isIndirectCall = (token: string, i: number): boolean =>
      tokens[i + 1] === '(' &&
      (tokens[i - 1] === '.'
        ? token === '__call__'
        : token === ']' ||
          token === ')' ||
          (variables.has(token) && tokens[i - 1] !== 'def' && !makesOwnClass(token)));
    return {
      statement,
      lines: linesOf(statement),
      names: tokens.flatMap((token, i) => {
        if (makesOwnClass(token) && tokens[i + 1] === '(') return definedName(owner!)!;
        if (!mayNameCode(tokens, i, variables, standardModules)) return [];
        return tokens[i - 1] === '.' && tokens[i + 1] === '=' ? asAssignment(token) : namesAt(tokens, i);
      }),
      isIndirect: tokens.some(isIndirectCall),
    };
  });
  return {
    path: file.path,
    name: nameOf(scope),
    shortName: definedName(definition)!,
    definition,
    parent: scope.at(-2),
    lines: bodyLinesOf(definition),
    decorators: decoratorsOf(definition),
    steps,
  };
}

function namesAt(tokens: readonly string[], i: number): string[] {
  const names = namesIn([tokens[i]!]);
  return tokens[i - 1] === '.' || isString(tokens[i]!) ? [...names, ...names.map(asMember)] : names;
}

/** False for prose, patterns, variables, `re.compile` and the methods of strings and lists, which match unrelated code. */
function mayNameCode(
  tokens: readonly string[],
  i: number,
  variables: ReadonlySet<string>,
  standardModules: ReadonlySet<string>,
): boolean {
  const token = tokens[i]!;
  if (isString(token))
    return /^\w?f/i.test(token) || (/^\S+$/.test(token) && !PATTERN.test(token) && tokens[i - 2] !== 'cast');
  if (tokens[i - 1] !== '.') return !variables.has(token) && tokens[i + 1] !== '=';
  const receiver = tokens[i - 2]!;
  if (receiver === 'self' || receiver === 'cls') return true;
  if (receiver === ')' && standardModules.has('re') && isCompiledPattern(tokens, i - 2)) return false;
  return !(standardModules.has(receiver) && tokens[i - 3] !== '.') && !BUILTIN_METHOD.test(token);
}

const isCompiledPattern = (tokens: readonly string[], closer: number): boolean =>
  tokens.some(
    (token, i) =>
      token === 're' &&
      tokens[i + 2] === 'compile' &&
      tokens[i + 3] === '(' &&
      closerOf(tokens, i + 3) === closer,
  );
