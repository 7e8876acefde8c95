import * as vscode from 'vscode';
import { count } from '../../replies/text/reply.ts';
import type { Survivor } from '../../verdicts/verdict.ts';
import type { FileView } from '../engine/file-view.ts';
import type { FileSurvivors } from '../engine/survivors.ts';
import { dotted } from '../wording.ts';

/** Each mutant that no test noticed, and each hint about a test that checks nothing. */
export function diagnosticsOf(
  { functions, text }: FileSurvivors,
  hints: FileView['hints'] = [],
): vscode.Diagnostic[] {
  const { Warning, Information, Hint } = vscode.DiagnosticSeverity;
  const diagnostic = (
    range: vscode.Range,
    message: string,
    severity: vscode.DiagnosticSeverity,
    code: string,
  ) => Object.assign(new vscode.Diagnostic(range, message, severity), { source: 'WhoTests', code });
  const lines = text.split(/\r\n?|\n/);
  const wholeLine = (line: number): vscode.Range => {
    const at = Math.min(line, lines.length) - 1;
    return new vscode.Range(at, Math.max(0, lines[at]!.search(/\S/)), at, lines[at]!.length);
  };
  const survivors = functions.flatMap(({ name, line, verified }) => {
    const all = verified?.survivors ?? [];
    // If no test notices the whole body being replaced, the smaller survivors add nothing, so show only one.
    if (verified?.verdict === 'pseudo-tested' && all[0]) {
      const body = all.find(({ operator }) => operator === 'body') ?? all[0];
      return diagnostic(
        wholeLine(line),
        `${dotted(name)} is pseudo-tested. ${messageOf(body)}`,
        Warning,
        'pseudo-tested',
      );
    }
    return all.map((survivor) =>
      diagnostic(
        wholeLine(survivor.operator === 'body' ? line : survivor.line),
        messageOf(survivor),
        Information,
        'survivor',
      ),
    );
  });
  return [
    ...survivors,
    ...hints.map(({ line, message }) => diagnostic(wholeLine(line), message, Hint, 'hint')),
  ];
}

function messageOf({ operator, before, after, tests, testCount, assertion }: Survivor): string {
  const change =
    operator === 'body' ? `its body replaced by \`${after}\`` : `\`${before}\` changed to \`${after}\``;
  const test = assertion?.test ?? tests[0];
  const advice = test ? ` Strengthen ${test}${assertion ? ` with \`${assertion.text.trim()}\`` : ''}.` : '';
  return `${count(testCount, 'test')} still pass${testCount === 1 ? 'es' : ''} with ${change}.${advice}`;
}
