import { findOutside, isName } from '../../python/tokens.ts';
import type { Site } from './sites.ts';

/**
 * A wrong value causes a failure where it is used, which may be far from where it is set. This gives each
 * assignment the highest score among the statements that read what it sets, going by names alone.
 */
export function scoresOfUses(
  sites: readonly Site[],
  scoreOf: (site: Site) => number,
): (site: Site) => number {
  // By the function or the file that a name belongs to. Attributes belong to none.
  const scopes = new Map<unknown, Map<string, number>>();
  const read = (scope: unknown, name: string) => scopes.get(scope)?.get(name) ?? 0;
  for (const site of sites) {
    const { keyword, tokens } = site.statement;
    const score = scoreOf(site);
    if (keyword === 'def' || score === 0) continue;
    for (let at = equalsSign(site) + 1; at < tokens.length; at++) {
      const name = tokens[at];
      if (!isName(name)) continue;
      for (const scope of tokens[at - 1] === '.' ? [null] : [site.within, site.file]) {
        if (!scopes.has(scope)) scopes.set(scope, new Map());
        scopes.get(scope)!.set(name, Math.max(score, read(scope, name)));
      }
    }
  }
  return (site) => {
    const { tokens } = site.statement;
    const scores = tokens.slice(0, Math.max(0, equalsSign(site))).map((name, at) => {
      if (tokens[at + 1] === '.') return 0;
      if (tokens[at - 1] === '.') return read(null, name);
      return site.within ? read(site.within, name) : Math.max(read(site.file, name), read(null, name));
    });
    return Math.max(0, ...scores);
  };
}

function equalsSign({ statement }: Site): number {
  return statement.keyword === '' ? findOutside(statement.tokens, '=') : -1;
}
