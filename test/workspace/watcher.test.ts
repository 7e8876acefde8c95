import { expect, onTestFinished, test, vi } from 'vitest';
import { ProjectFiles } from '../../src/workspace/project-files.ts';
import { Watcher } from '../../src/workspace/watcher.ts';
import { project } from '../support/project.ts';

test.each([false, true])(
  "the project's changes are reported, and no others; recursive: %s",
  async (recursive) => {
    const made = project({
      'a/b/c.py': '',
      'a/old.py': '',
      'node_modules/x.py': '',
      'a/__pycache__/c.pyc': '',
    });
    const seen = new Set();
    const watcher = new Watcher(
      new ProjectFiles(made.root),
      (paths) => paths.forEach((path) => seen.add(path)),
      recursive,
    );
    onTestFinished(() => watcher.close());
    made.write({ 'node_modules/x.py': '1', 'a/__pycache__/c.pyc': '1', 'a/b/c.py': '1', 'a/new/d.py': '' });
    made.remove('a/old.py');
    const expected = ['a/b/c.py', 'a/new/d.py', 'a/old.py'];
    await vi.waitFor(() => expect([...seen].sort()).toEqual(expected), 20_000);
  },
);
