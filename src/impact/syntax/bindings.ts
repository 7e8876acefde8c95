import { flatten } from '../../python/align.ts';
import { isString, nesting } from '../../python/lines.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { closerOf, findOutside, isName, splitOutside } from '../../python/tokens.ts';

type Tokens = readonly string[];

const AUGMENTED = /^(?:\*\*|\/\/|<<|>>|[-+*/%&|^@])=$/;
const WORDS = /[\p{L}_][\p{L}\p{N}_]*/gu;

export interface Assignment {
  /** Each thing assigned to: `a`, `b.c`, `d[e]`. */
  readonly targets: readonly Tokens[];
  readonly annotation: Tokens;
  readonly value: Tokens;
  readonly isAugmented: boolean;
}

/** The parts of an assignment or a declaration; undefined for any other statement. */
export function assignmentOf({ keyword, tokens }: Statement): Assignment | undefined {
  if (keyword !== '') return undefined;
  const operator = tokens.findIndex((token) => AUGMENTED.test(token));
  if (operator > 0) {
    const targets = [tokens.slice(0, operator)];
    return { targets, annotation: [], value: tokens.slice(operator + 1), isAugmented: true };
  }
  const sides = splitOutside(tokens, '=');
  const value = sides.length > 1 ? sides.pop()! : undefined;
  const [target = [], annotation] = splitOutside(sides[0] ?? [], ':');
  if (!value && !annotation) return undefined;
  const targets = [target, ...sides.slice(1)].flatMap(unpacked);
  return { targets, annotation: annotation ?? [], value: value ?? [], isAugmented: false };
}

function unpacked(target: Tokens): Tokens[] {
  return splitOutside(target, ',').flatMap((part) => {
    const item = part[0] === '*' ? part.slice(1) : part;
    const isGroup = nesting(item[0] ?? '') > 0 && closerOf(item, 0) === item.length - 1;
    return isGroup ? unpacked(item.slice(1, -1)) : [item];
  });
}

/** What a statement assigns to or deletes. */
export function targetsOf(statement: Statement): readonly Tokens[] {
  const { keyword, tokens } = statement;
  if (keyword === 'del') return unpacked(tokens.slice(1));
  if (keyword === 'for') return unpacked(tokens.slice(tokens.indexOf('for') + 1, findOutside(tokens, 'in')));
  return assignmentOf(statement)?.targets ?? [];
}

/** The names that a statement binds in its own scope. For a clause, those of its header. */
export function boundBy(statement: Statement): string[] {
  const { keyword, tokens } = statement;
  const defined = definedName(statement);
  if (defined !== undefined) return [defined];
  if (keyword === 'import' || keyword === 'from') {
    const items = tokens.slice(tokens.indexOf('import') + 1).filter((token) => nesting(token) === 0);
    return splitOutside(items, ',').map((item) => (item.includes('as') ? item.at(-1)! : item[0]!));
  }
  if (tokens[0] === 'type' && isName(tokens[1])) return [tokens[1]];
  const inline = tokens.filter(
    (token, i) =>
      isName(token) &&
      (tokens[i - 1] === 'as' || tokens[i + 1] === ':=' || (keyword === 'case' && isCapture(tokens, i))),
  );
  return [...targetsOf(statement).flatMap((target) => (target.length === 1 ? target : [])), ...inline];
}

function isCapture(pattern: Tokens, i: number): boolean {
  const guard = pattern.indexOf('if');
  const isPart = pattern[i - 1] === '.' || ['.', '(', '='].includes(pattern[i + 1] ?? '');
  return i > 0 && !isPart && (guard < 0 || i < guard);
}

export interface Parameter {
  readonly name: string;
  readonly annotation: Tokens;
  readonly default: Tokens;
}

/** A `def`'s parameters and return annotation; for a class, its bases and keywords stand as defaults. */
export function headerOf({ keyword, tokens }: Statement): { parameters: Parameter[]; returns: Tokens } {
  const open = findOutside(tokens, '(');
  if (open < 0) return { parameters: [], returns: [] };
  const close = closerOf(tokens, open);
  const parameters = splitOutside(tokens.slice(open + 1, close), ',').map((part): Parameter => {
    if (keyword === 'class') return { name: '', annotation: [], default: part };
    const [declared = [], value = []] = splitOutside(part, '=');
    const [names = [], annotation = []] = splitOutside(declared, ':');
    return { name: names.at(-1) ?? '', annotation, default: value };
  });
  return { parameters, returns: tokens.slice(close + 2) };
}

/** A function's local variables. */
export function localsOf(definition: Statement): Set<string> {
  const statements = flatten(definition.body);
  const parameters = headerOf(definition).parameters.map(({ name }) => name);
  const locals = new Set([...parameters, ...statements.flatMap(boundBy)]);
  for (const name of declaredIn(statements)) locals.delete(name);
  return locals;
}

/** The names that `global` and `nonlocal` statements declare. */
export function declaredIn(statements: readonly Statement[]): string[] {
  return statements
    .filter(({ keyword }) => keyword === 'global' || keyword === 'nonlocal')
    .flatMap(({ tokens }) => tokens.filter(isName));
}

/** The words of a text, where an escape such as `\n` ends a word. */
export const wordsIn = (text: string): string[] => text.replace(/\\[a-z]/g, ' ').match(WORDS) ?? [];

export const isImport = ({ keyword }: Statement): boolean => keyword === 'import' || keyword === 'from';

/** Identifiers, and the words of strings: `getattr`, `patch`, f-strings and templates name things there. */
export function namesIn(tokens: Tokens): string[] {
  return tokens.flatMap((token) => {
    if (isString(token)) return wordsIn(token);
    return isName(token) ? [token] : [];
  });
}

/** The names along `a.b.c`, up to the first token that is neither name nor dot. */
export function dottedAt(tokens: Tokens, from = 0): string[] {
  const names: string[] = [];
  for (let i = from; isName(tokens[i]); i += 2) {
    names.push(tokens[i]!);
    if (tokens[i + 1] !== '.') break;
  }
  return names;
}
