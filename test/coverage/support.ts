import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { roleOf, testOf } from '../../src/attribution/recording.ts';
import { readCoverageConfig } from '../../src/coverage/configuration/config.ts';
import { findCoverageFiles } from '../../src/coverage/find.ts';
import { readCoverageFile } from '../../src/coverage/read.ts';
import { decodeSource } from '../../src/python/decode.ts';
import { loadParser } from '../../src/python/parser.ts';
import { readStructure } from '../../src/python/structure.ts';

await loadParser();

export const SHOP = {
  'shop/__init__.py': '',
  'shop/cart.py': `
    def total(prices):
        if not prices:
            return 0
        return sum(prices)

    def unused():
        return 1
  `,
  'tests/test_cart.py': `
    from shop.cart import total

    def test_empty():
        assert total([]) == 0

    def test_sum():
        assert total([1, 2]) == 3
  `,
};

/** What SHOP's tests do to shop/cart.py, as `whoRan` tells it. */
export const CART = {
  '': [1, 6],
  'tests/test_cart.py::test_empty': [2, 3],
  'tests/test_cart.py::test_sum': [2, 4],
};

export function python(made, ...args) {
  const { status, stdout, stderr } = made.python(...args);
  if (status !== 0) throw new Error(stdout + stderr);
  return stdout;
}

export const pytestCov = (made, ...args) =>
  python(made, '-m', 'pytest', '--cov', '--cov-context=test', '--cov-report=', ...args);

export const writeJson = (made, ...args) =>
  python(made, '-m', 'coverage', 'json', '--show-contexts', ...args);

export function sourcesOf(root) {
  const files = new Map();
  const read = (path) => {
    if (!existsSync(join(root, path))) return undefined;
    const text = decodeSource(readFileSync(join(root, path)));
    const structure = readStructure(text);
    return { path, text, hash: '', structure, countable: structure };
  };
  return {
    list: () =>
      readdirSync(root, { recursive: true })
        .map((path) => path.replaceAll('\\', '/'))
        .filter((path) => path.endsWith('.py') && !/(^|\/)\./.test(path)),
    read: (path) => files.get(path) ?? files.set(path, read(path)).get(path),
    version: () => undefined,
  };
}

export async function read({ root }, path, job?) {
  const config = readCoverageConfig(root);
  const [file] = findCoverageFiles(root, [], config, [path]);
  return readCoverageFile(file, { root, config, sources: sourcesOf(root) }, job);
}

/** A file's lines by test, with `|role` unless that is `run`. `''` is outside every test. */
export function whoRan({ recording }, path) {
  const { outside, footprints } = recording.files.get(path);
  const lines = outside.lines.length > 0 ? { '': [...outside.lines] } : {};
  for (const footprint of footprints) {
    for (const context of footprint.contexts) {
      const name = `${recording.tests[testOf(context)]}|${roleOf(context)}`.replace(/\|run$/, '');
      lines[name] = [...new Set([...(lines[name] ?? []), ...footprint.lines])].sort((a, b) => a - b);
    }
  }
  return lines;
}
