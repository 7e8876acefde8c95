import type { StateName } from '../../attribution/sharing.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import { closerOf, isName } from '../../python/tokens.ts';
import { assignmentOf, boundBy, dottedAt, headerOf, localsOf, targetsOf } from '../syntax/bindings.ts';
import type { Spot } from './callers.ts';
import { bodyLinesOf, linesOf } from '../syntax/edits.ts';
import { flatten } from '../../python/align.ts';
import { isSpecial, type ProjectFunction } from '../syntax/functions.ts';
import { isInFunction, mentionsOf, sitesIn, type Site } from '../syntax/mentions.ts';
import type { Traces } from '../recorded/traces.ts';

// Which statements read or write a piece of shared state, given its name.

const READ_ONLY_METHOD = /^(?:get|items|keys|values|copy|index|count)$/;

export const spotOf = ({ file, statement }: Site): Spot => ({ path: file.path, lines: linesOf(statement) });

/** The statements in functions that name it, or name an alias, table or subclass made from it at import. */
export function sitesUsing(traces: Traces, [kind, path, name]: StateName): Site[] {
  if (kind === 'library') return sitesUsingLibrary(traces, name);
  // Python calls a special method for whoever uses the class.
  const owners = isSpecial(name) ? (traces.source(path)?.structure.definitions ?? []) : [];
  const classes = owners.flatMap((each) =>
    each.name.endsWith(`::${name}`) ? each.name.split('::').at(-2)! : [],
  );
  const home = kind === 'variable' && path ? path : undefined;
  const names = new Map<string, string | undefined>(
    classes.length > 0 ? classes.map((each) => [each, undefined]) : [[name, home]],
  );
  const sites: Site[] = [];
  for (const [each, where] of names) {
    for (const site of mentionsOf(traces, { name: each, home: where })) {
      if (kind === 'attribute' && each === name && !namesAttribute(site, name)) continue;
      if (isInFunction(site)) sites.push(site);
      else if (kind !== 'attribute')
        for (const alias of aliasesIn(site.statement, each))
          if (!names.has(alias)) names.set(alias, site.scope.length > 0 ? undefined : site.file.path);
    }
  }
  return sites;
}

function aliasesIn(statement: Statement, name: string): string[] {
  const { keyword, tokens } = statement;
  if (keyword !== 'import' && keyword !== 'from') return boundBy(statement);
  return tokens.filter((_, i) => tokens[i - 1] === 'as' && tokens[i - 2] === name);
}

/** False for a variable of the same name, and for `d.items()` where the attribute is called `items`. */
function namesAttribute({ statement: { tokens } }: Site, name: string): boolean {
  const isMethodCall = (i: number): boolean => tokens[i + 1] === '(' && READ_ONLY_METHOD.test(name);
  return tokens.some((token, i) =>
    token === name
      ? tokens[i - 1] === '.' && !isMethodCall(i)
      : token.slice(1, -1) === name || (/^f/i.test(token) && token.includes(`.${name}`)),
  );
}

function sitesUsingLibrary(traces: Traces, library: string): Site[] {
  return traces.files().flatMap((file) => {
    const imports = file.structure.imports.filter(({ module }) => module.split('.')[0] === library);
    const names = new Set(imports.map(({ name, alias }) => alias ?? name ?? library));
    if (names.size === 0) return [];
    return sitesIn(file, ({ tokens }) => tokens.some((token) => names.has(token))).filter(isInFunction);
  });
}

/**
 * The functions that get a variable as a default or through a decorator such as `parametrize`. Undefined if
 * import-time code passes it on in another way, as `register(x)` does.
 */
export function functionsGiven(traces: Traces, [, path, name]: StateName): Spot[] | undefined {
  const sites = mentionsOf(traces, { name, home: path || undefined }).filter((site) => !isInFunction(site));
  const isPassedOn = ({ statement }: Site): boolean =>
    boundBy(statement).length === 0 && statement.tokens[0] !== name;
  if (sites.some(isPassedOn)) return undefined;
  return sites.flatMap(({ file, statement }) =>
    definedName(statement) === undefined ? [] : { path: file.path, lines: bodyLinesOf(statement) },
  );
}

export function assignsTo(statement: Statement, name: string): boolean {
  return targetsOf(statement).some((target) => target.includes(name));
}

/** False where a statement only looks: `x[key]`, `x.get(key)`, `key in x`, `x is None`, `if x:`, `return x`. */
export function mayWrite(statement: Statement, name: string): boolean {
  const { tokens } = statement;
  if (assignsTo(statement, name) || !tokens.includes(name)) return true;
  return tokens.some((token, i) => {
    if (token !== name) return false;
    let next = i + 1;
    while (tokens[next] === '[' || tokens[next] === '.')
      next = tokens[next] === '.' ? next + 2 : closerOf(tokens, next) + 1;
    if (tokens[next] === '(') return !READ_ONLY_METHOD.test(tokens[next - 1]!);
    // Otherwise it writes only if it hands the object to other code, or to a variable.
    const isHandedOn = next === i + 1 && /^[,)]?$/.test(tokens[next] ?? '');
    return isHandedOn && statement.keyword !== 'return' && !tokens.slice(0, i).includes('in');
  });
}

/** Whether a statement stores a parameter of its function, which the caller has computed. */
export function storesParameter(statement: Statement, { definition }: ProjectFunction): boolean {
  const parameters = headerOf(definition).parameters.map(({ name }) => name);
  const { tokens } = statement;
  const value = assignmentOf(statement)?.value ?? tokens.slice(tokens.lastIndexOf('(') + 1);
  return (
    !value.includes('(') && value.some((token) => !/^(?:self|cls)$/.test(token) && parameters.includes(token))
  );
}

/** The attributes that a method both tests and sets on `self`, as one that fills them on first use does. */
export function lazyAttributesOf({ steps }: ProjectFunction): string[] {
  const stored = steps.flatMap(({ statement }) => {
    const calls = statement.tokens.map((_, i) => dottedAt(statement.tokens, i));
    const chains = [
      ...targetsOf(statement).map((target) => dottedAt(target)),
      ...calls.filter((chain) => chain.at(-1) === 'setdefault'),
    ];
    return chains.flatMap(([owner, name]) => (owner === 'self' && name ? name : []));
  });
  const looks = steps.flatMap(({ statement: { keyword, tokens } }) =>
    /^(?:if|elif|return)$/.test(keyword) || tokens.some((token) => /^(?:get|getattr|setdefault)$/.test(token))
      ? tokens.filter((_, i) => !isOfOther(tokens, i)).map((token) => token.replace(/^["']|["']$/g, ''))
      : [],
  );
  return stored.filter((name) => looks.includes(name));
}

/** The last name of `self.other.name`. */
const isOfOther = (tokens: readonly string[], i: number): boolean =>
  tokens[i - 1] === '.' && tokens[i - 3] === '.' && tokens[i - 4] === 'self' && tokens[i - 2] !== '__class__';

/** The module variables and class attributes that a function assigns, or adds to. */
export function namesStoredBy(definition: Statement): { name: string; isAttribute: boolean }[] {
  const locals = localsOf(definition);
  return flatten(definition.body).flatMap((statement) => {
    const call = dottedAt(statement.tokens);
    const isAdding = /^(?:append|add|update|setdefault|extend|insert|pop|remove|clear)$/.test(
      call.at(-1) ?? '',
    );
    const chains = [
      ...targetsOf(statement).map((target) => dottedAt(target)),
      isAdding ? call.slice(0, -1) : [],
    ];
    return chains.flatMap((chain) =>
      isName(chain[0]) &&
      definedName(statement) === undefined &&
      (!locals.has(chain[0]) || chain[0] === 'cls')
        ? { name: chain.at(-1)!, isAttribute: chain.length > 1 }
        : [],
    );
  });
}
