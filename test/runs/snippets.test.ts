import { expect, test } from 'vitest';
import { connect } from '../support/mcp.ts';
import { dedent, project } from '../support/project.ts';

const SOURCE = 'def mean(xs):\n    if not xs:\n        raise ValueError\n    return sum(xs) / len(xs)\n';

async function runner(files = {}) {
  const p = project(files);
  const client = await connect(p);
  const run = (tests, source = SOURCE, more = {}) => {
    return client.call('run_tests', { source_code: source, test_code: dedent(tests), ...more });
  };
  return { p, client, run };
}

test('the module gets the name that the tests import', async () => {
  const { run } = await runner();
  const forms = [
    ['from statistics import mean as theirs\nimport pytest\nfrom my.stats import mean', 'mean'],
    ['import os, averages as av', 'av.mean'],
    ['from tools import averages', 'averages.mean'],
    ['from .averages import *', 'mean'],
    ['import math', 'mean'],
  ];
  for (const [imports, name] of forms) {
    const { text } = await run(`${imports}\ndef test_it():\n    assert ${name}([1, 3]) == 2\n`);
    expect(text).toMatch(/^1 passed in \S+; coverage 75% \(not 3\); run \w+$/);
  }
});

test("a failure has its details, and the workspace's own results stay as they were", async () => {
  const { client, run } = await runner({ 'conftest.py': 'raise SystemExit' });
  const { text } = await run(
    'from stats import mean\r\ndef test_it():\r\n    mean([])\r\n',
    `\uFEFF${SOURCE}`,
  );
  expect(text).toContain('test_stats.py::test_it\n stats.py:3: raise ValueError');
  expect((await client.call('get_failure', { detail: 'stack' })).text).toContain('xs = []');
  expect((await client.call('run_tests', { last_failed: true })).text).toMatch(/^no-tests/);
});

test("a module of the workspace's package finds its neighbours, and the saved one is left alone", async () => {
  const { p, run } = await runner({
    'src/pkg/__init__.py': '',
    'src/pkg/base.py': 'N = 2',
    'src/pkg/mod.py': 'old',
  });
  const { text } = await run(
    'from pkg.mod import f\ndef test_f(): assert f() == 2',
    'from .base import N\ndef f(): return N',
  );
  expect(text).toMatch(/^1 passed/);
  expect(p.read('src/pkg/mod.py')).toBe('old');
});

test('bad input gets its cause, and is never a pass', async () => {
  const { client, run } = await runner();
  const tests = 'from stats import mean\ndef test_it(): mean([1])';
  expect(await run(tests, 'def mean(:')).toMatchObject({
    isError: true,
    text: expect.stringMatching(/SyntaxError/),
  });
  expect(await run(tests, `import gone\n${SOURCE}`)).toMatchObject({
    isError: true,
    text: expect.stringMatching(/No module named 'gone'/),
  });
  expect(await run('from stats import mean')).toMatchObject({
    isError: true,
    text: expect.stringMatching(/no-tests/),
  });
  expect(await run('from os import getpid\ndef test_it(): getpid()', 'def getpid(): 1 / 0')).toMatchObject({
    isError: true,
    text: expect.stringMatching(/source-not-used/),
  });
  expect((await run(tests, 'def mean(xs):\n    while True: pass', { timeout: 1 })).text).toMatch(
    /timed out[^]*test_it/,
  );
  expect(await client.call('run_tests', { source_code: SOURCE })).toMatchObject({
    isError: true,
    text: expect.stringMatching(/test_code is missing/),
  });
});
