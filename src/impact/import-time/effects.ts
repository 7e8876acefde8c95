import { ownSyntax } from '../../python/fingerprint.ts';
import type { Statement } from '../../python/outline.ts';
import type { SourceFile } from '../../python/structure-types.ts';
import { targetsOf } from '../syntax/bindings.ts';
import type { ImportDifference } from './import-snapshot.ts';
import { sitesIn } from '../syntax/mentions.ts';

/**
 * Finds statements that hand something to a library and keep no result, such as `codecs.register(f)` or
 * `lib.setting = 1`. Compiled code may keep what it is given where no comparison can read it.
 */
export class LibraryEffects {
  private readonly own: ReadonlySet<string>;
  private readonly standard: ReadonlySet<string>;

  constructor({ before, after }: ImportDifference) {
    const names = Object.values({ ...before.modules, ...after.modules });
    this.own = new Set(['', 'pytest', '_pytest', ...names.map(packageOf)]);
    this.standard = new Set(before.standardLibrary);
  }

  isThirdParty(module: string): boolean {
    return !this.own.has(packageOf(module)) && !this.standard.has(packageOf(module));
  }

  /** Whether a file binds the name by importing it from a library. */
  isLibraryName({ structure }: SourceFile, word: string | undefined): boolean {
    return structure.imports.some(
      ({ module, name, alias }) =>
        (alias ?? name ?? packageOf(module)) === word && !this.own.has(packageOf(module)),
    );
  }

  isEffect(file: SourceFile, statement: Statement): boolean {
    const { keyword, tokens } = statement;
    const targets = targetsOf(statement);
    if (targets.length > 0)
      return targets.some((target) => target.length > 1 && this.isLibraryName(file, target[0]));
    return keyword === '' && tokens.includes('(') && this.isLibraryName(file, tokens[0]);
  }

  /** The effects among the lines that ran, by their syntax. */
  among(file: SourceFile, lines: readonly number[] = []): Map<string, Statement> {
    const ran = new Set(lines);
    const sites = sitesIn(file, (statement) => ran.has(statement.on.first) && this.isEffect(file, statement));
    return new Map(sites.map(({ statement }) => [ownSyntax(statement), statement]));
  }
}

const packageOf = (module: string): string => module.split('.', 1)[0]!;
