import { isString } from '../../python/lines.ts';
import { codeOf } from '../../python/fingerprint.ts';
import { perVersion } from '../../python/per-version.ts';
import { definedName, type Statement } from '../../python/outline.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { outlineOf } from '../../python/outline-cache.ts';
import { headerOf, namesIn } from './bindings.ts';
import { append, type Traces } from '../recorded/traces.ts';

/** A statement, with the definitions around it, outermost first. */
export interface Site {
  readonly file: SourceFile;
  readonly scope: readonly Statement[];
  readonly statement: Statement;
}

/** The statements of a file that satisfy `wanted`. Docstrings are left out; decorators belong to their definition. */
export function sitesIn(file: SourceFile, wanted: (statement: Statement) => boolean): Site[] {
  const sites: Site[] = [];
  const visit = (block: readonly Statement[], scope: readonly Statement[]): void => {
    for (const statement of block) {
      if (wanted(statement)) sites.push({ file, scope, statement });
      if (!statement.isClause) continue;
      if (definedName(statement) === undefined) visit(statement.body, scope);
      else visit(codeOf(statement.body), [...scope, statement]);
      visit(statement.clauses, scope);
    }
  };
  visit(codeOf(outlineOf(file).body), []);
  return sites;
}

/** The tokens that Python evaluates when it reaches a statement. */
export function evaluated(statement: Statement, withAnnotations: boolean): readonly string[] {
  if (definedName(statement) === undefined) return statement.tokens;
  const { parameters, returns } = headerOf(statement);
  return [
    ...statement.decorators.flatMap(({ tokens }) => tokens),
    ...parameters.flatMap((each) => [',', ...each.default, ',', ...(withAnnotations ? each.annotation : [])]),
    ...(withAnnotations ? returns : []),
  ];
}

const sitesByWord = perVersion((file) => {
  const index = new Map<string, Site[]>();
  for (const site of sitesIn(file, () => true)) {
    for (const word of new Set(namesIn(evaluated(site.statement, true)))) append(index, word, site);
  }
  return index;
});

/** The statements of a file that hold a word, as a name or in a string. */
export const sitesWith = (file: SourceFile, word: string): readonly Site[] =>
  sitesByWord(file).get(word) ?? [];

export interface Wanted {
  readonly name: string;
  /** For a module's own name: the file that binds it. Absent for an attribute. */
  readonly home?: string | undefined;
  readonly withAnnotations?: boolean;
}

/** Every statement that names something, in the files that ran. */
export function mentionsOf(traces: Traces, { name, home, withAnnotations = false }: Wanted): Site[] {
  return traces.filesWith(name).flatMap((file) => {
    // In another module, a bare word is this name only if it was imported.
    const isInScope =
      home === undefined ||
      file.path === home ||
      file.structure.imports.some((each) => each.name === name || each.name === '*');
    const names = (tokens: readonly string[]): boolean =>
      tokens.some((token, i) => {
        if (token === name) return isInScope || tokens[i - 1] === '.';
        return (
          token.length > name.length &&
          isString(token) &&
          token.includes(name) &&
          namesIn([token]).includes(name)
        );
      });
    return sitesWith(file, name).filter(({ statement }) => names(evaluated(statement, withAnnotations)));
  });
}

export const isInFunction = ({ scope }: Pick<Site, 'scope'>): boolean =>
  scope.some(({ keyword }) => keyword === 'def');
