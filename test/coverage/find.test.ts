import { symlinkSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { readCoverageConfig } from '../../src/coverage/configuration/config.ts';
import { findCoverageFiles } from '../../src/coverage/find.ts';
import { project } from '../support/project.ts';
import { pytestCov, SHOP, writeJson } from './support.ts';

const find = ({ root }, folders = [], explicit?) =>
  findCoverageFiles(root, folders, readCoverageConfig(root), explicit).map(({ path }) => path);

test("each project folder's usual and configured files are found", () => {
  const made = project({
    'coverage.json': '{}',
    'a/.coveragerc': '[run]\ndata_file = out/data\n[json]\noutput = out/report.json',
    'a/out/data': 'x',
    'a/out/report.json': '{}',
    'b/.coveragerc': 'broken',
    'b/.coverage': 'x',
    'c/.coverage': 'x',
  });
  expect(find(made, ['a', 'b'])).toEqual(['coverage.json', 'a/out/data', 'a/out/report.json', 'b/.coverage']);
});

test('named files, folders and patterns replace the search', () => {
  const made = project({ '.coverage': 'x', 'ci/1.json': '{}', 'ci/2.json': '{}', 'old/.coverage': 'x' });
  expect(find(made, [], ['ci\\*.json', 'old', join(made.root, 'ci/1.json')])).toEqual([
    'ci/1.json',
    'ci/2.json',
    'old/.coverage',
  ]);
});

test('files outside the workspace are refused when named, and otherwise not found', () => {
  const made = project({ 'out/coverage.json': '{}', 'here/a.py': '' });
  const here = { root: join(made.root, 'here') };
  symlinkSync(join(made.root, 'out'), join(here.root, 'coverage'), 'junction');
  expect(find(here)).toEqual([]);
  for (const path of ['../out/coverage.json', 'coverage/coverage.json']) {
    expect(() => find(here, [], [path])).toThrow(expect.objectContaining({ code: 'outside-workspace' }));
  }
});

test('a report is passed over unless it may be of a later run than the database', () => {
  const shop = project(SHOP);
  pytestCov(shop);
  writeJson(shop);
  const written = (path, minutes) => utimesSync(join(shop.root, path), 1e9, 1e9 + minutes * 60);
  const withReportAt = (minutes) => (written('.coverage', 0), written('coverage.json', minutes), find(shop));
  expect(withReportAt(-600)).toEqual(['.coverage']);
  expect(withReportAt(5)).toEqual(['.coverage']);
  expect(withReportAt(600)).toEqual(['.coverage', 'coverage.json']);
  shop.replace('coverage.json', '"version": "7', '"version": "6');
  expect(withReportAt(5)).toEqual(['.coverage', 'coverage.json']);
});
