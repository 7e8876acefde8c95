import { describe, expect, test } from 'vitest';
import { project } from '../support/project.ts';
import { pythonWith } from '../support/python.ts';
import { codes, outcomes, run } from './support.ts';

const FRONT = 'test_card.py::test_front';
/** Each runs at most one of the two tests. */
const PARTS = {
  'an id': { tests: [FRONT] },
  'ids from earlier runs': { tests: [FRONT], lenient: true, sequence: 'suite' },
  'a keyword': { keyword: 'front' },
  'a marker': { marker: 'first' },
  'a shard': { shard: { index: 1, count: 2 } },
  'a listing': { collectOnly: true },
  'a rerun that is not recorded': { tests: [FRONT], record: false, sequence: 'exact' },
};

function cards(python, header, front, back) {
  const p = project(
    {
      'pytest.ini': '[pytest]\nmarkers = first',
      'test_card.py': `
        import os, pytest
        ${header}
        @pytest.mark.first
        def test_front(request):
            ${front}
            if os.path.exists("exit"): pytest.exit("enough", 0)
            assert not os.path.exists("fail")
        def test_back(request):
            ${back}
      `,
    },
    python,
  );
  return { p, runWith: (args, more) => run(p, { settings: { python }, plugins: true, args, ...more }) };
}

/** Tries every way of running a part, and calls `check` after each. */
async function eachPart({ p, runWith }, args, check) {
  for (const [name, part] of Object.entries(PARTS)) {
    const result = await runWith(args, part);
    expect([result.ending, codes(result)], name).toEqual(['finished', []]);
    check(name);
  }
  for (const cause of ['fail', 'exit']) {
    p.write({ [cause]: '' });
    expect((await runWith(args, { failFast: true })).ending).toBe('stopped');
    check(cause);
    p.remove(cause);
  }
}

const SNAPSHOT = 'request.getfixturevalue("snapshot")';

describe.each(['syrupy==4.9.1', 'syrupy==7.0.4'])('%s', (release) => {
  const FILE = '__snapshots__/test_card.ambr';
  function setUp() {
    const python = pythonWith(release, ...(release.includes('==4') ? ['pytest==8.4.2'] : []));
    const made = cards(python, '', `assert "Ann" == ${SNAPSHOT}`, `assert 3 == ${SNAPSHOT}`);
    made.p.python('-m', 'pytest', '--snapshot-update');
    return made;
  }

  test("a part of the suite keeps the other tests' snapshots", async () => {
    const made = setUp();
    await eachPart(made, ['--snapshot-update'], (name) =>
      expect(made.p.read(FILE), name).toContain('test_back'),
    );
  });

  test('only the whole suite fails on an unused snapshot, or deletes it', async () => {
    const { p, runWith } = setUp();
    p.replace('test_card.py', 'def test_back', 'def back');
    expect(codes(await runWith([], { tests: [FRONT] }))).toEqual([]);
    expect(codes(await runWith([], {}))).toEqual(['pytest-error']);
    await runWith(['--snapshot-update'], {});
    expect(p.read(FILE)).not.toContain('test_back');
  });

  test('a file that cannot be collected keeps its snapshots', async () => {
    const { p, runWith } = setUp();
    p.write({ 'test_other.py': 'def test_other(snapshot): assert 1 == snapshot' });
    p.replace('test_card.py', 'import os', 'import missing, os');
    expect(outcomes(await runWith(['--snapshot-update'], {}))).toEqual({ test_other: 'passed' });
    expect(p.read(FILE)).toContain('test_back');
  });
});

test('inline-snapshot trims a shared snapshot only after the whole suite', async () => {
  const header = 'from inline_snapshot import snapshot; SEEN = snapshot([1, 2, 3])';
  const made = cards(pythonWith('inline-snapshot==0.38.0'), header, 'assert 1 in SEEN', 'assert 2 in SEEN');
  const args = ['--inline-snapshot=trim'];
  await eachPart(made, args, (name) => expect(made.p.read('test_card.py'), name).toContain('[1, 2, 3]'));
  await made.runWith(args, {});
  expect(made.p.read('test_card.py')).toContain('snapshot([1, 2])');
});

test("snapshottest keeps the other tests' snapshots", async () => {
  const made = cards(
    pythonWith('snapshottest==1.0.0a1'),
    '',
    `${SNAPSHOT}.assert_match(1)`,
    `${SNAPSHOT}.assert_match(2)`,
  );
  made.p.python('-m', 'pytest', '--snapshot-update');
  await eachPart(made, ['--snapshot-update'], (name) =>
    expect(made.p.read('snapshots/snap_test_card.py'), name).toContain('test_back'),
  );
});

test("pytest-split keeps the other tests' durations", async () => {
  const made = cards(pythonWith('pytest-split==0.10.0', 'pytest==8.4.2'), '', 'pass', 'pass');
  const args = ['--store-durations', '--clean-durations'];
  made.p.python('-m', 'pytest', ...args);
  await eachPart(made, args, (name) => expect(made.p.read('.test_durations'), name).toContain('test_back'));
});

test("a project's own plugin can tell that tests were named or left out", async () => {
  const p = project({
    'conftest.py': `
      left_out = []
      def pytest_deselected(items): left_out.extend(items)
      def pytest_sessionfinish(session):
          with open("seen", "w") as file: file.write(f"{session.config.option.file_or_dir} {len(left_out)}")
    `,
    'test_card.py': 'def test_front(): pass\ndef test_back(): pass',
  });
  await run(p, PARTS['an id']);
  expect(p.read('seen')).toBe(`['${FRONT}'] 0`);
  await run(p, PARTS['a shard']);
  expect(p.read('seen')).toBe('[] 1');
});
