import assert from 'node:assert/strict';
import { marks, sees, seesMarks } from './screen.ts';
import { addFolder, command, eventually, open, replace, uriOf } from './stage.ts';

/** A project whose tests render a Jinja template. */
export const templates = {
  async "marks a template's lines, names their tests, and follows an edit"() {
    await addFolder('site');
    await open('site/tests/test_page.py');
    await eventually(() => command('whotests.runAll', { folder: uriOf('site').toString(), element: '.' }));
    const editor = await open('site/templates/page.html', 'Delete');
    await seesMarks({
      '<h1>Hello</h1>': 'executed',
      '<button>Delete</button>': 'executed',
      '<p>Go away</p>': 'untested',
      '{% endif %}': undefined,
    });
    await command('editor.action.showHover');
    const hover = await sees('.monaco-hover .hover-contents', '1 test runs this line');
    assert.match(hover, /test_admin/);
    assert.doesNotMatch(hover, /test_guest/);

    await replace(editor, '<h1>', '<nav></nav>\n<h1>');
    await seesMarks({ '<nav></nav>': 'stale', '<h1>Hello</h1>': 'executed', '<p>Go away</p>': 'untested' });
    await command('workbench.action.files.revert');

    await open('site/static/plain.html');
    await eventually(async () => assert.deepEqual(await marks(), {}));
  },
};
