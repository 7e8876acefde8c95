import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { countsOtherBranches } from '../../src/coverage/older-releases.ts';
import { coverageOf } from '../../src/queries/coverage.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { python } from './support.ts';

/** What older/5.5.json measured. */
const MODULE = `
  """A module."""
  from typing import TYPE_CHECKING
  if TYPE_CHECKING:
      import os
  def sign(n):
      if n < 0:
          return -1
      return 1
  sign(1)
`;
const COUNTED_BY_5_5 = { statements: 8, covered: 6, branches: 4, coveredBranches: 2 };

test("an old report keeps its own counts, and nothing is said of a function's branches", async () => {
  const report = readFileSync(join(import.meta.dirname, 'older/5.5.json'));
  const workspace = open(project({ 'm.py': MODULE, 'coverage.json': report }));
  expect(await coverageOf(workspace)).toMatchObject(COUNTED_BY_5_5);
  expect(await coverageOf(workspace, 'sign')).toMatchObject({ statements: 3, covered: 2, branches: 0 });
});

test('an old database is counted with the exclusions of its time', async () => {
  const made = project({ 'm.py': MODULE });
  python(made, '-m', 'coverage', 'run', '--branch', 'm.py');
  expect(await coverageOf(open(made))).toMatchObject({ statements: 6, covered: 5, branches: 2 });
  const backdate = `update meta set value = '5.5' where key = 'version'`;
  python(
    made,
    '-c',
    'import sqlite3, sys; sqlite3.connect(".coverage").executescript(sys.argv[1])',
    backdate,
  );
  expect(await coverageOf(open(made))).toMatchObject({
    ...COUNTED_BY_5_5,
    warnings: [expect.stringContaining('coverage.py 5.5')],
  });
});

test('releases are compared by their numbers', () => {
  const releases = ['5.5', '7.6', '7.6.1', '7.6.2', '7.6.10', '7.10.0a1', '8.0', 'unknown', undefined];
  expect(releases.filter(countsOtherBranches)).toEqual(['5.5', '7.6', '7.6.1']);
});
