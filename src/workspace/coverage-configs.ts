import { posix } from 'node:path';
import { readCoverageConfig, type CoverageConfig } from '../coverage/config.ts';
import { configOf } from '../coverage/find.ts';

/** coverage.py's configuration across a workspace that may hold several projects. */
export class CoverageConfigs {
  readonly #byFolder = new Map<string, CoverageConfig>();

  constructor(private readonly root: string) {}

  /** The configuration nearest above a file. */
  of(path: string): CoverageConfig {
    return this.in(posix.dirname(path));
  }

  in(folder: string): CoverageConfig {
    const key = folder === '.' ? '' : folder;
    let config = this.#byFolder.get(key);
    if (!config) {
      const own = key === '' ? readCoverageConfig(this.root) : configOf(this.root, key);
      config = own && (key === '' || own.file !== undefined) ? own : this.of(key);
      this.#byFolder.set(key, config);
    }
    return config;
  }
}
