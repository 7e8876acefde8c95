import { cpSync } from 'node:fs';
import { expect, test } from 'vitest';
import { connect } from '../support/mcp.ts';
import { project } from '../support/project.ts';

const F = 'test_f.py::test_f';

/** A committed project whose tests passed, until an edit broke one of them and a run saw it. */
function withFailure() {
  const p = project({
    '.gitignore': '__pycache__',
    'f.py': 'def f():\n    return 1',
    'g.py': 'def g():\n    return 1',
    'test_f.py': 'import f\ndef test_f():\n    assert f.f() == 1',
    'test_g.py': 'import g\ndef test_g():\n    assert g.g() == 1',
  });
  p.git('init', '-q');
  p.git('add', '.');
  p.git('commit', '-qm', 'first');
  p.whotests('run');
  p.replace('f.py', '1', '2');
  expect(verdict(p, 'run', '--affected')).toEqual([1, 'failed', 1, [F]]);
  return p;
}

/** The exit code, the status, how many tests ran, and the failures. */
function verdict(p, ...args) {
  const { status, stdout } = p.whotests('--json', ...args);
  const run = JSON.parse(stdout);
  return [status, run.status, run.selected, run.failures.map(({ id }) => id)];
}

test('the affected tests are not a pass while another is still failing', async () => {
  const p = withFailure();
  expect(verdict(p, 'run', '--affected')).toEqual([1, 'failed', 0, [F]]);
  const reply = await (await connect(p)).callTool({ name: 'run_tests', arguments: { affected: true } });
  expect(reply.content[0].text).toMatch(
    /^1 still failing; no test needed to run\.\ntest_f.py::test_f\n.*assert/,
  );
  p.git('commit', '-qam', 'second');
  expect(verdict(p, 'run', '--since', 'HEAD')).toEqual([1, 'failed', 0, [F]]);
  p.replace('g.py', '1', '2 - 1');
  expect(verdict(p, 'run', '--affected')).toEqual([1, 'failed', 1, [F]]);
  p.replace('f.py', '2', '1');
  expect(verdict(p, 'run', '--affected')).toEqual([0, 'passed', 1, []]);
});

test('a failure is tried again when the code has gone back to the git ref', () => {
  const p = withFailure();
  p.git('checkout', 'f.py');
  expect(verdict(p, 'run', '--since', 'HEAD')).toEqual([0, 'passed', 1, []]);
});

test.each([
  ['deleted with its file', (p) => p.remove('test_f.py')],
  ['renamed', (p) => p.replace('test_f.py', 'def test_f', 'def f_')],
  [
    'skipped with its module',
    (p) => p.replace('test_f.py', 'import f', 'import pytest\nf = pytest.importorskip("no")'),
  ],
])('a test that is %s no longer fails', (_, change) => {
  const p = withFailure();
  change(p);
  for (let i = 0; i < 2; i++) expect(p.whotests('run', '--affected')).toMatchObject({ status: 0 });
});

test('a file that cannot be collected is not a pass until it loads or is gone', () => {
  const p = withFailure();
  p.git('checkout', 'f.py');
  p.write({ 'test_h.py': 'import missing' });
  for (const more of [[], [], ['test_g.py']]) {
    const { status, stdout } = p.whotests('run', '--affected', ...more);
    expect([status, stdout]).toEqual([2, expect.stringContaining('test_h.py could not be loaded')]);
  }
  p.remove('test_h.py');
  expect(p.whotests('run', '--affected').status).toBe(0);
});

test('shards and their merge tell of a failure that none of them ran, and not of one that another mended', () => {
  const p = withFailure();
  const sharded = () => {
    const machines = [1, 2].map((index) => {
      const machine = project();
      cpSync(p.root, machine.root, { recursive: true });
      return { machine, status: machine.whotests('run', '--affected', '--shard', `${index}/2`).status };
    });
    const merged = project();
    cpSync(p.root, merged.root, { recursive: true });
    const folders = machines.map(({ machine }) => machine.root);
    return [...machines.map(({ status }) => status), merged.whotests('merge', ...folders).status];
  };
  expect(sharded()).toEqual([1, 1, 1]);
  p.replace('f.py', '2', '1');
  expect(sharded()).toEqual([0, 0, 0]);
});
