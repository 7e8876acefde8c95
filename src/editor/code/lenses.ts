import * as vscode from 'vscode';
import { count } from '../../replies/text/reply.ts';
import type { FunctionView } from '../engine/file-view.ts';
import type { Basis } from '../engine/summary.ts';
import { lineStart, targetOf } from '../locations.ts';
import { PYTHON_FILES } from '../projects.ts';
import { isOn } from '../settings.ts';
import type { FileViews } from './file-views.ts';
import { reachText, verdictText } from './function-labels.ts';

type Lens = readonly [title: string, command: string];

const TRACING: readonly Lens[] = [
  ['Values', 'showValues'],
  ['Replay', 'replay'],
];

/** Above each function its tests and what to do next, and above each test what it covers. */
export function showLenses(views: FileViews): vscode.Disposable {
  return vscode.languages.registerCodeLensProvider(PYTHON_FILES, {
    onDidChangeCodeLenses: views.onDidChange,
    async provideCodeLenses(document) {
      const view = isOn('codeLens', document.uri) ? await views.of(document) : undefined;
      if (!view) return [];
      const at = (
        line: number,
        element: string,
        [title, command]: Lens,
        tests?: readonly string[],
      ): vscode.CodeLens =>
        new vscode.CodeLens(lineStart(line), {
          title,
          command: `whotests.${command}`,
          arguments: [{ ...targetOf(view.project, element), tests }],
        });
      return [
        ...view.functions.flatMap((each) =>
          lensesOf(each, view.basis).map((lens) =>
            at(each.firstLine, /^(showTests|runCovering)$/.test(lens[1]) ? each.body : each.element, lens),
          ),
        ),
        ...view.tests.flatMap(({ id, firstLine, functions }) =>
          [coversLens(functions), ...TRACING].map((lens) => at(firstLine, id, lens)),
        ),
        ...view.inherited.flatMap(({ firstLine, tests, functions }) => [
          at(firstLine, tests[0]!, coversLens(functions), tests),
          at(
            firstLine,
            tests[0]!,
            [`Run in ${count(tests.length, 'class', 'classes')}`, 'runCovering'],
            tests,
          ),
          ...TRACING.map((lens) => at(firstLine, tests[0]!, lens, tests)),
        ]),
      ];
    },
  });
}

const coversLens = (functions: number): Lens => [
  `covers ${functions ? count(functions, 'function') : 'no function'}`,
  'showCode',
];

function lensesOf(subject: FunctionView, basis: Basis): Lens[] {
  const reach = reachText(subject, basis);
  if (subject.tests > 0) {
    const tests: Lens[] = [
      [reach, 'showTests'],
      ['Run', 'runCovering'],
    ];
    return subject.edited ? tests : [...tests, [verdictText(subject) ?? 'Verify', 'verify']];
  }
  if (subject.edited) return [[reach, 'runAffected']];
  if (basis === 'part' || (basis === 'lines' && subject.reach === 'executed')) return [[reach, 'runAll']];
  return [
    [reach, 'showTests'],
    ['Generate tests', 'generate'],
  ];
}
