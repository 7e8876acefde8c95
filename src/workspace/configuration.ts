import { CONFIG_FILES } from '../coverage/configuration/config-files.ts';
import { PYTEST_FILES } from '../python/pytest-files.ts';
import type { Store } from '../store/store.ts';
import { CoverageConfigs } from './coverage-configs.ts';
import type { ProjectFiles } from './project-files.ts';
import { readSettings, type Settings } from './settings.ts';
import { Sources } from './sources.ts';

export const CONFIGURING_FILES: ReadonlySet<string> = new Set([...CONFIG_FILES, ...PYTEST_FILES]);

/** The workspace's settings and all that rests on them, for as long as their files stay the same. */
export class Configuration {
  readonly #hashes = new Map<string, string>();
  #settings?: Promise<Settings>;
  #reading?: Promise<{ configs: CoverageConfigs; sources: Sources }>;

  constructor(
    private readonly files: ProjectFiles,
    private readonly store: Store,
    private readonly overrides: Partial<Settings>,
  ) {
    CONFIGURING_FILES.forEach(this.#note);
  }

  isCurrent(): boolean {
    return [...this.#hashes].every(([path, hash]) => this.files.hash(path) === hash);
  }

  settings(): Promise<Settings> {
    return (this.#settings ??= readSettings(this.files.root, this.overrides));
  }

  /** How Python files are read and counted. Wrong settings are left to those who ask for `settings`. */
  reading(): Promise<{ configs: CoverageConfigs; sources: Sources }> {
    return (this.#reading ??= this.settings()
      .catch(() => this.overrides)
      .then((settings) => {
        const configs = new CoverageConfigs(this.files.root, settings, this.#note);
        return {
          configs,
          sources: new Sources(this.files, this.store, (path) => configs.of(path).exclusions),
        };
      }));
  }

  readonly #note = (path: string): void => void this.#hashes.set(path, this.files.hash(path));
}
