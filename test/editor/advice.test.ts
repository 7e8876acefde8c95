import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { emptyFile } from '../../src/coverage/problems.ts';
import { adviceFor, inEditorWords, problemOf } from '../../src/editor/advice.ts';
import { htmlOf } from '../../src/editor/evidence/html.ts';
import { commandUri } from '../../src/editor/wording.ts';
import { REPOSITORY } from '../support/python.ts';

const said = ({ text, buttons }) => `${text} ${buttons.map(({ label }) => `[${label}]`).join('')}`.trim();

test.each([
  [
    'Make it pass first: get_failure or `whotests failure` says why it fails.',
    'Make it pass first. [Show Tests]',
  ],
  ['Name another file, or replace it with `whotests export --force`.', 'Name another file.'],
  [
    'Run `whotests doctor`. Generation needs Python 3.9 or later.',
    'Generation needs Python 3.9 or later. [Check Set-up]',
  ],
  ['Correct it, and ask again.', 'Correct it, and try again.'],
  [
    'tests/test_a.py::test_run_tests is slow; see pytest.ini.',
    'tests/test_a.py::test_run_tests is slow; see pytest.ini.',
  ],
])('%s', (advice, expected) => {
  expect(said(inEditorWords(advice))).toBe(expected);
});

test('an error keeps its cause, and its command becomes a button', () => {
  expect(said(adviceFor(problemOf(emptyFile('.coverage'))))).toBe('.coverage is empty. [Run All Tests]');
});

test("no sentence of the engine's reaches the editor with a command line or an agent's tool in it", () => {
  const tools = readdirSync(join(REPOSITORY, 'src/mcp/tools')).map((name) =>
    name.replace('.ts', '').replaceAll('-', '_'),
  );
  const forOthers = new RegExp(
    `\`whotests \\w|\\b(${tools.filter((name) => name.includes('_')).join('|')})\\b`,
  );
  const sentences = readdirSync(join(REPOSITORY, 'src'), { recursive: true })
    .filter((path) => path.endsWith('.ts') && !/^(cli|mcp|replies|editor)\b/.test(path))
    .flatMap((path) => {
      const found = [];
      const visit = (node) => {
        if (typeof node.text === 'string' && !ts.isSourceFile(node) && node.text.includes(' '))
          found.push(node.text);
        ts.forEachChild(node, visit);
      };
      visit(
        ts.createSourceFile(
          path,
          readFileSync(join(REPOSITORY, 'src', path), 'utf8'),
          ts.ScriptTarget.Latest,
        ),
      );
      return found.filter((text) => forOthers.test(text));
    });
  expect(sentences.length).toBeGreaterThan(10);
  expect(sentences.map((text) => inEditorWords(text).text).filter((text) => forOthers.test(text))).toEqual(
    [],
  );
});

test("on a page, the project's text stays text", () => {
  const hostile = `"'><img src=x onerror=alert(1)><a href="command:workbench.action.quit">`;
  const html = htmlOf(
    {
      title: hostile,
      headline: hostile,
      notices: [{ text: hostile, buttons: [] }],
      tables: [
        {
          heading: hostile,
          columns: [hostile],
          rows: [[hostile, { code: hostile }, { label: hostile, element: hostile }]],
        },
      ],
    },
    { source: 'self', media: (path) => path, command: (name, element) => commandUri(name, { element }) },
  );
  expect(html).not.toContain('<img');
  expect([...html.matchAll(/<a href="([^?"]*)/g)].map(([, address]) => address)).toEqual([
    'command:whotests.goTo',
  ]);
});
