import * as vscode from 'vscode';
import type { Mark } from '../engine/file-view.ts';
import { lineStart } from '../locations.ts';
import { isOn } from '../settings.ts';
import type { FileViews } from './file-views.ts';

/** Each has a shape of its own in media/marks, in a colour that shows on light and dark alike. */
const MARKS: Record<Mark, { ruler?: string }> = {
  executed: {},
  partial: {},
  untested: { ruler: 'testing.uncoveredGutterBackground' },
  'import-only': {},
  stale: {},
  failing: { ruler: 'testing.iconFailed' },
  checked: {},
  'partly-checked': {},
  'pseudo-tested': {},
};

export function iconOf(extension: vscode.Uri, mark: Mark): vscode.Uri {
  return vscode.Uri.joinPath(extension, 'media/marks', `${mark}.svg`);
}

/** Keeps the gutter of every visible editor marked, except while debugging, when it belongs to breakpoints. */
export function showMarks(views: FileViews, extension: vscode.Uri): vscode.Disposable {
  const types = Object.entries(MARKS).map(([mark, { ruler }]) => {
    const type = vscode.window.createTextEditorDecorationType({
      gutterIconPath: iconOf(extension, mark as Mark),
      gutterIconSize: 'contain',
      rangeBehavior: vscode.DecorationRangeBehavior.ClosedClosed,
      overviewRulerColor: ruler && new vscode.ThemeColor(ruler),
      overviewRulerLane: vscode.OverviewRulerLane.Left,
    });
    return { mark, type };
  });

  let round = 0;
  const draw = async (editor: vscode.TextEditor): Promise<void> => {
    const [started, { document }] = [round, editor];
    const { version } = document;
    const wanted = isOn('gutterMarks', document.uri) && !vscode.debug.activeDebugSession;
    const marks = [...((wanted ? await views.of(document) : undefined)?.marks ?? [])];
    // The answer is out of date. Until the next update, VS Code moves the existing marks along with the text.
    if (started !== round || version !== document.version) return;
    for (const { mark, type } of types) {
      editor.setDecorations(
        type,
        marks.filter(([, kind]) => kind === mark).map(([line]) => lineStart(line)),
      );
    }
  };
  const drawAll = (): void => {
    round++;
    for (const editor of vscode.window.visibleTextEditors) {
      if (editor.document.uri.scheme === 'file') void draw(editor);
    }
  };
  return vscode.Disposable.from(
    ...types.map(({ type }) => type),
    views.onDidChange(drawAll),
    vscode.window.onDidChangeVisibleTextEditors(drawAll),
    vscode.debug.onDidChangeActiveDebugSession(drawAll),
  );
}
