import { join } from 'node:path';
import { isFile } from '../paths.ts';
import { readText } from '../text.ts';

/** `[tool.whotests]` in pyproject.toml. The editor's settings and the command line's options override it. */
export interface Settings {
  /** The interpreter, or a virtual environment's folder. */
  readonly python?: string;
  /** The interpreter chosen in the editor's Python extension. */
  readonly editorPython?: string;
  /** The Python extension's test settings. They hold where nothing else is set. */
  readonly editorDefaults?: Partial<Pick<Settings, 'pytestArgs' | 'roots'>>;
  /** A command that starts Python, such as `uv run python`. */
  readonly command?: readonly string[];
  readonly pytestArgs: readonly string[];
  /** The folders that pytest is run in. */
  readonly roots?: readonly string[];
  readonly coverageFiles?: readonly string[];
  readonly branch?: boolean;
  /** Seconds that one test may take. */
  readonly timeout?: number;
  readonly workers?: number;
  /** Paths and addresses that sandboxed code may reach. */
  readonly sandboxAllow?: readonly string[];
}

export async function readSettings(root: string, overrides: Partial<Settings>): Promise<Settings> {
  const file = join(root, 'pyproject.toml');
  const text = isFile(file) ? readText(file) : '';
  // Most projects have no table of ours, and then a run need not wait for a parser and a validator.
  const table = text.includes('whotests') ? (await import('./settings-table.ts')).parseSettings(text) : {};
  const layers = [overrides.editorDefaults ?? {}, table, { python: process.env.WHOTESTS_PYTHON }, overrides];
  const isSet = (value: unknown) =>
    value !== undefined && value !== '' && !(Array.isArray(value) && value.length === 0);
  const entries = layers.flatMap((layer) => Object.entries(layer)).filter(([, value]) => isSet(value));
  return { pytestArgs: [], ...Object.fromEntries(entries) };
}
