import { join } from 'node:path';
import { expect, onTestFinished, vi } from 'vitest';
import { Connection } from '../../src/editor/connection.ts';
import { StateKeeper } from '../../src/editor/state/state-keeper.ts';
import { PYTHON, REPOSITORY } from '../support/python.ts';

export const PATIENCE = { timeout: 60_000 };

/** The built engine, as the extension starts it. With `keep`, a keeper follows its state. */
export async function start({ root }, { trusted = true, settings = {}, envFile, keep = false } = {}) {
  const onChange = (change) => keep && keeper.noteChange(change);
  const host = { onChange, onProgress() {}, onOutput: console.error, onDeath: vi.fn() };
  const engine = new Connection(join(REPOSITORY, 'dist/engine.js'), root, host);
  const keeper = new StateKeeper(engine, { onState() {}, onEnvironment() {} });
  onTestFinished(async () => {
    keeper.dispose();
    engine.close();
    await vi.waitFor(() => expect(isAlive(engine.pid)).toBe(false), PATIENCE);
  });
  await engine.call('configure', { trusted, envFile, settings: { editorPython: PYTHON, ...settings } });
  return { engine, host, keeper };
}

export function isAlive(pid) {
  try {
    return process.kill(pid, 0);
  } catch {
    return false;
  }
}
