import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { Store } from '../../src/store/store.ts';
import { ListReader, ListWriter } from '../../src/store/varints.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { testsCovering } from '../../src/queries/covering.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { recorded } from '../impact/recorded.ts';
import { covered, SHOP } from '../support/covered.ts';
import { damage, seeded } from '../support/fuzz.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

test('any lists are read back', () => {
  fc.assert(
    fc.property(fc.array(fc.int32Array()), (lists) => {
      const writer = new ListWriter();
      for (const list of lists) writer.list(list);
      const reader = ListReader.of(writer.finish());
      expect(lists.map(() => reader.signed())).toEqual(lists);
      expect(() => reader.signed()).toThrow(RangeError);
    }),
    seeded(100),
  );
});

/** Asks a new workspace with each time one stored file damaged, and has `check` judge the answer. */
async function underDamage(root, ask, check) {
  const fresh = async () => {
    const workspace = Workspace.open(root, { settings: { python: PYTHON } });
    return ask(workspace).finally(() => workspace.close());
  };
  const whole = await fresh();
  const store = join(root, '.whotests');
  const files = readdirSync(store, { recursive: true })
    .map((name) => join(store, name))
    .filter((path) => statSync(path).isFile())
    .sort()
    .map((path) => [path, readFileSync(path)]);
  await fc.assert(
    fc.asyncProperty(fc.nat(files.length - 1), damage, async (index, spoil) => {
      const [path, bytes] = files[index];
      writeFileSync(path, spoil(bytes));
      try {
        check(await fresh(), whole);
      } catch (error) {
        if (!['newer-state', 'no-coverage'].includes(error.code)) throw new Error(path, { cause: error });
      } finally {
        for (const [each, content] of files) writeFileSync(each, content);
      }
    }),
    { ...seeded(60), endOnFailure: true },
  );
}

test('damaged caches of a coverage file change no answer', async () => {
  const ask = (workspace) => testsCovering(workspace, 'shop/');
  await underDamage(covered(SHOP).root, ask, (answer, whole) => expect(answer).toEqual(whole));
});

test('damaged recordings give the same answer or a doubted one, and select no less', async () => {
  const made = await recorded({
    'm.py': 'LIMIT = 1\ndef a():\n    return LIMIT\ndef b():\n    return 2\ndef c():\n    return 3\n',
    'test_m.py':
      'import m\ndef test_a(): m.a()\ndef test_b(): m.b()\ndef test_c(): m.c()\ndef test_d(): m.a()\n',
  });
  // test_d is left waiting, and test_a comes to run other code.
  made.replace('m.py', 'LIMIT = 1', 'LIMIT = 5');
  made.replace('test_m.py', 'test_a(): m.a()', 'test_a(): m.b()');
  await made.run({ tests: ['test_m.py::test_a'] });
  await made.run({ tests: ['test_m.py::test_b'] });
  made.replace('m.py', 'return 3', 'return 4');
  expect(await made.selected()).toBe('test_c test_d');
  const ask = async (workspace) => ({
    affected: await findAffected(workspace),
    covering: await testsCovering(workspace, 'm.py::b'),
  });
  await underDamage(made.root, ask, ({ affected, covering }, whole) => {
    const ids = ({ tests }) => tests.map(({ id }) => id);
    if (!affected.all) expect(ids(affected)).toEqual(expect.arrayContaining(ids(whole.affected)));
    const doubts = ({ warnings, unverified, outdatedTests }) => [warnings, unverified, outdatedTests].join();
    if (doubts(covering) === doubts(whole.covering)) expect(covering).toEqual(whole.covering);
  });
});

test("a killed process's drafts go at the next write, and a living one's stay", () => {
  const { pid } = spawnSync(process.execPath, ['-e', '']);
  const drafts = [`${process.pid}-living`, `${pid}-killed`];
  const { root } = project(Object.fromEntries(drafts.map((name) => [`.whotests/tmp/${name}`, 'half'])));
  Store.of(root).write('a', 'b');
  expect(Store.of(root).list('tmp')).toEqual([drafts[0]]);
});
