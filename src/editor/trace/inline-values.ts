import * as vscode from 'vscode';
import { grouped } from '../../grouped.ts';
import { plainText } from '../../text.ts';
import { debounce } from '../debounce.ts';
import type { Replay } from '../engine/replay.ts';
import { lineStart, targetOf } from '../locations.ts';
import { describe, logError } from '../notices.ts';
import type { Project } from '../project.ts';
import { PYTHON_FILES, type Projects } from '../projects.ts';
import { testName, withoutIcons } from '../wording.ts';
import { shownValues, stepped, type Choices } from './shown-values.ts';

interface Shown extends ReturnType<typeof shownValues> {
  readonly project: Project;
  readonly replay: Replay;
  readonly choices: Choices;
  /** Why the values may no longer hold, once a file has been saved. */
  readonly stale?: string;
}

const REDRAW_MS = 50;
const RETRACE_MS = 200;

const decoration = (color: string, more: vscode.ThemableDecorationAttachmentRenderOptions = {}) =>
  vscode.window.createTextEditorDecorationType({
    after: { color: new vscode.ThemeColor(color), margin: '0 0 0 2em', ...more },
  });

/** One test's values at the ends of lines. It is traced again on each save. */
export class InlineValues implements vscode.Disposable {
  private shown?: Shown;
  private tracing?: AbortController;
  private readonly types = {
    value: decoration('editor.inlineValuesForeground', {
      backgroundColor: new vscode.ThemeColor('editor.inlineValuesBackground'),
    }),
    failure: decoration('errorForeground'),
    stale: decoration('disabledForeground', { fontStyle: 'italic' }),
  };
  private readonly item = vscode.window.createStatusBarItem('values', vscode.StatusBarAlignment.Left);
  private readonly changed = new vscode.EventEmitter<void>();
  private readonly drawSoon = debounce(() => this.draw(), REDRAW_MS);
  private readonly retraceSoon = debounce(() => this.retrace(), RETRACE_MS);
  private readonly subscription: vscode.Disposable;

  constructor(projects: Projects) {
    Object.assign(this.item, { name: 'WhoTests Values', command: 'whotests.hideValues' });
    this.subscription = vscode.Disposable.from(
      ...Object.values(this.types),
      ...[this.item, this.changed, this.drawSoon, this.retraceSoon],
      vscode.window.onDidChangeVisibleTextEditors(this.drawSoon),
      vscode.workspace.onDidChangeTextDocument(
        ({ document }) => this.shown?.project.holds(document) && this.drawSoon(),
      ),
      vscode.workspace.onDidSaveTextDocument(
        (document) => this.shown?.project.holds(document) && this.outdate(),
      ),
      // Other files count only when the user saves them, since the test itself may write to them.
      projects.onDidChange(({ project, change }) => {
        const isCode = change.kind === 'source' && change.paths?.some((path) => path.endsWith('.py'));
        if (isCode && project === this.shown?.project) this.outdate();
      }),
      vscode.languages.registerCodeLensProvider(PYTHON_FILES, {
        onDidChangeCodeLenses: this.changed.event,
        provideCodeLenses: (document) => this.lensesOf(document),
      }),
    );
  }

  show(project: Project, replay: Replay, choices: Choices = new Map()): void {
    this.tracing?.abort();
    this.set({ project, replay, choices, ...shownValues(replay.stops, choices) });
  }

  hide(): void {
    this.tracing?.abort();
    this.set(undefined);
  }

  /** Shows the next or previous pass of the innermost loop, or call of the function, around a line of the trace. */
  step(path: string, line: number, by: number): boolean {
    const { shown } = this;
    const repeat = shown?.repeats.findLast(
      (each) => each.path === path && each.line <= line && line <= each.lastLine,
    );
    if (!shown || !repeat) return false;
    const choices = stepped(shown.choices, shown.repeats, repeat, by);
    this.set({ ...shown, choices, ...shownValues(shown.replay.stops, choices) });
    return true;
  }

  dispose(): void {
    this.tracing?.abort();
    this.subscription.dispose();
  }

  private set(shown: Shown | undefined): void {
    this.shown = shown;
    void vscode.commands.executeCommand('setContext', 'whotests.hasValues', shown !== undefined);
    this.draw();
  }

  private outdate(): void {
    this.tracing?.abort();
    this.set({ ...this.shown!, stale: 'The test is being traced again.' });
    this.retraceSoon();
  }

  private async retrace(): Promise<void> {
    if (!this.shown) return;
    const { project, replay } = this.shown;
    const { signal } = (this.tracing = new AbortController());
    try {
      const next = await project.call('replay', { test: replay.test }, { signal });
      if (!signal.aborted) this.show(project, next, this.shown.choices);
    } catch (error) {
      if (!signal.aborted) this.set({ ...this.shown, stale: describe(error) });
    }
  }

  private draw(): void {
    const { shown, item } = this;
    const isEdited = (document: vscode.TextDocument): boolean =>
      document.isDirty && document.languageId === 'python' && shown!.project.holds(document);
    const stale =
      shown &&
      (shown.stale ?? (vscode.workspace.textDocuments.some(isEdited) ? 'Save to update them.' : undefined));
    if (shown) {
      item.text = `Values: ${withoutIcons(testName(shown.replay.test))}${stale ? ' (stale)' : ''} $(close)`;
      item.tooltip = [...shown.replay.summary, ...(stale ? [stale] : []), 'Click to hide the values.'].join(
        '\n',
      );
      item.show();
    } else item.hide();
    for (const editor of vscode.window.visibleTextEditors)
      this.decorate(editor, stale !== undefined).catch(logError);
    this.changed.fire();
  }

  private async decorate(editor: vscode.TextEditor, isStale: boolean): Promise<void> {
    const [{ shown }, { document }] = [this, editor];
    const { version } = document;
    const { path, lineNow } = (await this.placesIn(document)) ?? {};
    if (shown !== this.shown || version !== document.version) return;
    const byLine = grouped(shown?.lines.filter((each) => each.path === path) ?? [], ({ line }) => [
      lineNow!(line),
    ]);
    for (const [kind, type] of Object.entries(this.types)) {
      const options = [...byLine].flatMap(([line, values]) => {
        const own = isStale ? 'stale' : values.some(({ isFailure }) => isFailure) ? 'failure' : 'value';
        const { end } = document.lineAt(Math.min(line, document.lineCount) - 1).range;
        const contentText = values.map(({ text }) => text).join('; ');
        return own === kind
          ? { range: new vscode.Range(end, end), renderOptions: { after: { contentText } } }
          : [];
      });
      editor.setDecorations(type, options);
    }
  }

  /** Undefined unless the trace ran this file. */
  private async placesIn(document: vscode.TextDocument) {
    const { project, replay } = this.shown ?? {};
    const path = project?.holds(document) ? project.pathOf(document.uri) : '';
    const [from, text] = [replay?.texts.get(path), document.getText()];
    if (!project || from === undefined) return undefined;
    const moved = plainText(text) === from ? [] : await project.call('unsavedLines', { path, text, from });
    return { project, path, lineNow: (line: number): number => moved[line] ?? line };
  }

  private async lensesOf(document: vscode.TextDocument): Promise<vscode.CodeLens[]> {
    const places = await this.placesIn(document);
    return (this.shown?.repeats ?? []).flatMap(({ kind, path, line, shown, count }) => {
      if (path !== places?.path) return [];
      const lens = (title: string, command: string): vscode.CodeLens =>
        new vscode.CodeLens(lineStart(places.lineNow(line)), {
          title,
          command,
          arguments: [targetOf(places.project, path, { path, line })],
        });
      return [
        lens('$(chevron-left) previous', 'whotests.previousPass'),
        lens(`${kind} ${shown + 1} of ${count} $(chevron-right)`, 'whotests.nextPass'),
      ];
    });
  }
}
