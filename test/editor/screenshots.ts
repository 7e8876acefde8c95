import { cpSync } from 'node:fs';
import { basename, join } from 'node:path';
import { REPOSITORY } from '../support/python.ts';
import { launch } from './harness/launch.ts';

// Takes media/screenshot.png and media/walkthrough/hover.png. With --all, also every surface in each kind of theme,
// into .cache/screenshots/.
process.env.WHOTESTS_EDITOR_PARTS = process.argv.includes('--all') ? 'all' : '';
const { succeeded } = await launch({
  suite: join(import.meta.dirname, 'suite/screenshots.ts'),
  settings: { 'window.title': 'shop', 'breadcrumbs.enabled': false, 'editor.occurrencesHighlight': 'off' },
  prepare(folder) {
    const filter = (path) => !/^(\.|__pycache__)/.test(basename(path));
    cpSync(join(REPOSITORY, 'examples/shop'), join(folder, 'shop'), { recursive: true, filter });
    return join(folder, 'shop');
  },
});
process.exitCode = succeeded ? 0 : 1;
