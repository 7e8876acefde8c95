import fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesChangedSince, pathsChangedSince, sourcesAt } from '../../src/git/changes-since-commit.ts';
import { seeded, soup } from '../support/fuzz.ts';
import { project } from '../support/project.ts';

const ODD = process.platform === 'win32' ? [] : ['"', '\\', '\t', '\x01', '*', ':'];
const name = soup(['a', ' ', 'ж', 'b/x', '+', '@@', "'", '-', '[', ...ODD], 4);
const LIKE_A_PATCH = [
  '',
  '++ b/x.py',
  'diff --git a/x b/x',
  '@@ -1 +1,9 @@',
  '-- a/x.py',
  '\\ No newline',
  '\0',
  'é',
];
const line = fc.tuple(fc.constantFrom('kept', 'kept', 'gone', 'new'), fc.constantFrom(...LIKE_A_PATCH));
const file = fc.record({ name, lines: fc.array(line, { maxLength: 8 }), end: fc.constantFrom('\n', '\r\n') });

test('changed lines and old texts come out of git whatever files are called and hold', async () => {
  const files = fc.sample(file, seeded(60)).map(({ name, lines, end }, i) => {
    // No two lines are alike, so that there is only one shortest patch.
    const numbered = lines.map(([state, text], at) => ({ state, text: `${text} ${i}.${at}${end}` }));
    const [before, after] = ['new', 'gone'].map((left) => numbered.filter(({ state }) => state !== left));
    const added = after.flatMap(({ state }, at) => (state === 'new' ? at + 1 : []));
    const [old, now] = [before, after].map((kept) => kept.map(({ text }) => text).join(''));
    return { path: `${i}${name}.py`, old, now, added };
  });
  const version = (key) => Object.fromEntries(files.map((each) => [each.path, Buffer.from(each[key])]));
  const made = project(version('old'));
  made.git('init', '-q');
  made.git('-c', 'core.autocrlf=false', 'add', '-A');
  made.git('commit', '-qm', 'old');
  made.write(version('now'));

  const changed = await linesChangedSince(made.root, 'HEAD');
  const texts = await sourcesAt(made.root, 'HEAD', ['absent.py', ...files.map(({ path }) => path)]);
  for (const { path, old, added } of files) {
    const lines = (changed.get(path)?.ranges ?? []).flatMap(([from, to]) =>
      Array.from({ length: to - from + 1 }, (_, i) => from + i),
    );
    expect(lines, path).toEqual(added);
    expect(texts.get(path), path).toBe(old.replaceAll('\r', ''));
  }
  const differing = files.filter(({ old, now }) => old !== now).map(({ path }) => path);
  expect((await pathsChangedSince(made.root, 'HEAD')).sort()).toEqual(differing.sort());
});
