import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, test } from 'vitest';
import { overlapOf } from '../../src/impact/hints/overlap.ts';
import { affectedReply } from '../../src/replies/affected.ts';
import { changeCoverageReply } from '../../src/replies/change-coverage.ts';
import { scopeText } from '../../src/replies/text/scope.ts';
import { findAffected } from '../../src/queries/affected.ts';
import { changeCoverage } from '../../src/queries/change-coverage.ts';
import { scopeOf, writtenSince } from '../../src/queries/scope.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';
import { recorded } from './recorded.ts';

const files = (...names) =>
  Object.fromEntries(
    names.flatMap((name) => [
      [`${name}.py`, `def ${name}():\n    return 1\n`],
      [`test_${name}.py`, `from ${name} import ${name}\ndef test_${name}():\n    assert ${name}()\n`],
    ]),
  );

function commit(p) {
  p.write({ '.gitignore': '__pycache__\n.coverage\n*.xml\n*.json\n' });
  p.git('init', '-q');
  p.git('add', '-A');
  p.git('commit', '-qm', 'change');
}

test('every kind of change since a ref counts, with a recording from either side', async () => {
  const p = await recorded(files('committed', 'staged', 'unstaged', 'renamed', 'deleted', 'comment', 'same'));
  commit(p);
  p.git('tag', 'start');
  p.replace('committed.py', '1', '2');
  commit(p);
  p.replace('staged.py', '1', '2');
  p.git('add', 'staged.py');
  p.replace('unstaged.py', '1', '2');
  p.replace('comment.py', '1', '1  # one');
  p.git('mv', 'renamed.py', 'möved.py');
  p.replace('test_renamed.py', 'from renamed', 'from möved');
  p.remove('deleted.py');
  p.remove('test_deleted.py');
  p.write(files('untracked'));
  const changed = 'test_committed test_renamed test_staged test_unstaged';
  expect(await p.selected({ since: 'start' })).toBe(`${changed} test_untracked`);
  await p.run();
  expect(await p.selected()).toBe('');
  expect(await p.selected({ since: 'start' })).toBe(`${changed} test_untracked`);
  expect(await p.selected({ since: 'HEAD', files: ['staged.py', 'comment.py'] })).toBe('test_staged');
  expect(await p.selected({ files: [join(p.root, 'same.py')] })).toBe('test_same');
});

test('bad input gives an error or every test, never none', async () => {
  const p = await recorded(files('a'));
  const codeOf = (request, workspace = p.workspace) =>
    findAffected(workspace, request).catch(({ code }) => code);
  expect(await codeOf({ since: 'HEAD' })).toBe('no-repository');
  commit(p);
  for (const since of ['absent', '', '--output=x', 'HEAD:a.py'])
    expect(await codeOf({ since })).toBe('unknown-ref');
  expect(await codeOf({ files: ['absent.py'] })).toBe('unknown-file');
  expect(await codeOf({ files: ['../a.py'] })).toBe('outside-workspace');

  p.write(files(...Array.from({ length: 500 }, (_, i) => `m${i}`)));
  expect(await findAffected(p.workspace)).toMatchObject({ all: true, reason: '1000 Python files changed' });
  p.git('commit', '-qm', 'empty', '--allow-empty');
  const clone = project();
  clone.git('clone', '-q', '--depth=1', pathToFileURL(p.root).href, '.');
  const shallow = Workspace.open(clone.root);
  expect(await codeOf({ since: 'HEAD~1' }, shallow)).toBe('shallow-clone');
  expect(await codeOf({}, shallow)).toMatchObject({ all: true, reason: 'no run has been recorded yet' });
});

test('the tool and the command give reasons within the budget', async () => {
  const many = Array.from({ length: 60 }, (_, i) => `def test_number_${i}():\n    assert a()\n`).join('');
  const p = await recorded({ ...files('a'), 'test_many.py': `from a import a\n${many}` });
  p.replace('a.py', '1', '2');
  const { text } = await (await connect(p)).call('affected_tests');
  expect(text).toMatch(
    /^61 of 61 tests affected.*\nruns the change in a\.py::a:\n[^]* {2}test_many\.py \(60\)/,
  );
  expect(tokens(text)).toBeLessThan(300);
  expect(JSON.parse(p.whotests('affected', '--json').stdout).tests).toHaveLength(61);
  expect(affectedReply(await findAffected(p.workspace), { limit: 2 }).text).toMatch(/\+59 more: cursor=2/);
});

test("the coverage of a change equals diff-cover's, and names a test to extend", async () => {
  const p = await recorded({ ...files('a'), '.coveragerc': '[run]\nsource = .\nomit = test_*\n' });
  commit(p);
  p.write({
    'a.py': `
      def a(x=0):
          # A comment.
          if x:
              return helper(
                  x)
          return 1
      def helper(x):
          return x
    `,
    'new file.py': 'x = 1\n',
  });
  await p.run();
  p.python('-m', 'coverage', 'run', '-m', 'pytest');
  p.python('-m', 'coverage', 'xml');
  p.python(
    '-m',
    'diff_cover.diff_cover_tool',
    'coverage.xml',
    '--compare-branch=HEAD',
    '--include-untracked',
    '--format=json:peer.json',
  );
  const peer = JSON.parse(p.read('peer.json'));
  const ours = await changeCoverage(p.workspace, { since: 'HEAD' });
  expect(ours.statements).toBe(peer.total_num_lines);
  expect(Object.fromEntries(ours.files.map(({ path, missing }) => [path, missing]))).toEqual(
    Object.fromEntries(Object.entries(peer.src_stats).map(([path, stats]) => [path, stats.violation_lines])),
  );
  expect(changeCoverageReply(ours, {}, 51)).toMatchObject({
    failed: true,
    text: [
      '50%: 3/6 lines changed since HEAD ran',
      'a.py::a misses 4; extend test_a.py::test_a (runs line 3)',
      'a.py::helper untested: 8; extend test_a.py::test_a (runs its caller a)',
      'new file.py misses 1',
      'Below the required 51%.',
    ].join('\n'),
  });
  expect(
    (await changeCoverage(p.workspace, { since: 'HEAD', path: 'a.py::helper' })).statements,
  ).toBeLessThan(3);
});

test('the scope of a new test, and tests that add nothing', async () => {
  const p = await recorded({
    'm.py': 'def sign(x):\n    if x < 0:\n        return -1\n    return 1\ndef pay():\n    return 0\n',
    'test_m.py': 'import m\ndef test_one():\n    assert m.sign(1)\ndef test_two():\n    assert m.sign(2)\n',
  });
  const before = await p.workspace.recording();
  const added = 'def test_sign_minus():\n    assert m.sign(-1)\ndef test_pay():\n    assert m.pay\n';
  p.write({ 'test_m.py': p.read('test_m.py') + added });
  await p.run();
  const attribution = await p.workspace.attribution();
  const written = writtenSince(before, await p.workspace.sources(), attribution.tests);
  expect(written).toEqual(['test_m.py::test_sign_minus', 'test_m.py::test_pay']);
  expect(scopeText(await scopeOf(p.workspace, [written[0]]))).toBe(
    'test_sign_minus: 1 line newly covered (m.py::sign 3), 1 line covered already (m.py::sign).\n' +
      'Reached m.py::sign (2 of 3 lines).',
  );
  expect(scopeText(await scopeOf(p.workspace, [written[1]]))).toBe(
    'test_pay: no project code ran.\nNever reached m.py::pay.',
  );
  expect(overlapOf(attribution)).toEqual({
    idle: ['test_m.py::test_pay'],
    identical: [{ tests: ['test_m.py::test_one', 'test_m.py::test_two'], lines: 2 }],
  });
});
