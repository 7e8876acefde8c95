import { posix } from 'node:path';
import {
  readCoverageConfig,
  type CoverageConfig,
  type RunSettings,
} from '../coverage/configuration/config.ts';
import { configOf } from '../coverage/find.ts';

/** coverage.py's configuration across a workspace that may hold several projects. */
export class CoverageConfigs {
  readonly #byFolder = new Map<string, CoverageConfig>();

  constructor(
    private readonly root: string,
    private readonly settings: RunSettings,
    /** Told of each file that settings came from: `--cov-config` may give it any name. */
    private readonly onRead: (path: string) => void,
  ) {}

  /** The configuration nearest above a file. */
  of(path: string): CoverageConfig {
    return this.in(posix.dirname(path));
  }

  in(folder: string): CoverageConfig {
    const key = folder === '.' ? '' : folder;
    let config = this.#byFolder.get(key);
    if (!config) {
      const own = (key === '' ? readCoverageConfig : configOf)(this.root, key, this.settings);
      if (own?.file !== undefined) this.onRead(own.file);
      config = own && (key === '' || own.isOwn) ? own : this.of(key);
      this.#byFolder.set(key, config);
    }
    return config;
  }
}
