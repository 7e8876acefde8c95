import * as vscode from 'vscode';
import { WhoTestsError } from '../../errors.ts';
import type { Documents } from '../documents.ts';
import type { EvidenceView } from '../evidence/view.ts';
import type { Explorer } from '../explorer/explorer.ts';
import type { Target } from '../locations.ts';
import type { Project } from '../project.ts';
import type { Projects } from '../projects.ts';
import type { Proposals } from '../proposals.ts';
import type { ReplayDebugger } from '../trace/debugger.ts';
import type { InlineValues } from '../trace/inline-values.ts';

export interface Context {
  readonly extension: vscode.Uri;
  readonly projects: Projects;
  readonly documents: Documents;
  readonly evidence: EvidenceView;
  readonly proposals: Proposals;
  readonly values: InlineValues;
  readonly debugger: ReplayDebugger;
  explorerOf(project: Project): Explorer;
}

/** Commands by id, without the `whotests.` prefix. The argument is whatever the lens, link or menu passes. */
export type Commands = Record<string, (context: Context, argument?: unknown) => unknown>;

export interface Subject extends Omit<Target, 'folder'> {
  readonly project: Project;
  /** It is an item of the Test Explorer. */
  readonly isTest?: boolean;
}

/** What a command was invoked on: a lens, a link, a row of either tree, or a failure's message. */
export function given({ projects }: Context, argument: unknown): Subject | undefined {
  const { test, ...rest } = (argument ?? {}) as { test?: vscode.TestItem };
  const item = test ?? (argument as Partial<vscode.TestItem> | undefined);
  const { folder, element, location, tests } = rest as Partial<Target>;
  const project = folder ? projects.of(vscode.Uri.parse(folder)) : item?.uri && projects.of(item.uri);
  const name = element ?? item?.id;
  return project && name ? { project, element: name, location, tests, isTest: !element } : undefined;
}

/** The project that a command was invoked on, or else the current one, or the one that the user picks. */
export async function projectOf(context: Context, argument: unknown): Promise<Project> {
  return given(context, argument)?.project ?? context.projects.choose();
}

/** As `given`, or else the selected lines (`lines`), or the definition around the cursor, or the file. */
export async function subjectOf(
  context: Context,
  argument: unknown,
  grain: 'lines' | 'definition',
): Promise<Subject> {
  const subject = given(context, argument);
  if (subject) return subject;
  const { project, path, editor } = activePython(context);
  const { start, end, isEmpty } = editor.selection;
  if (grain === 'lines' && !isEmpty) {
    const last = end.character === 0 ? end.line : end.line + 1;
    return { project, element: `${path}:${start.line + 1}-${last}` };
  }
  const text = editor.document.getText();
  return { project, element: await project.call('elementAt', { path, line: start.line + 1, text }) };
}

export function activePython({ projects }: Context): {
  project: Project;
  path: string;
  editor: vscode.TextEditor;
} {
  const editor = vscode.window.activeTextEditor;
  const project = editor?.document.languageId === 'python' ? projects.of(editor.document.uri) : undefined;
  if (editor && project) return { project, path: project.pathOf(editor.document.uri), editor };
  throw new WhoTestsError(
    'no-file',
    'No Python file of this workspace is active.',
    'Open one, and try again.',
  );
}

/** The answer to a prompt. Dismissing it ends the command quietly. */
export async function answer<T>(prompt: Thenable<T | undefined>): Promise<T> {
  const value = await prompt;
  if (value === undefined) throw new vscode.CancellationError();
  return value;
}
