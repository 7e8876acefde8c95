import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { assetPath } from '../../src/assets.ts';
import { PYTEST_FILES } from '../../src/python/pytest-files.ts';

test("the plugin watches the same configuration files of pytest's as the engine", () => {
  const source = readFileSync(assetPath('src/plugin/whotests_plugin/warm.py'), 'utf8');
  const tuples = source.match(/^CONFIGURATIONS\w* = \([^)]*\)/gm) ?? [];
  expect(tuples.flatMap((tuple) => tuple.match(/[\w.]+(?=")/g))).toEqual(PYTEST_FILES);
});
