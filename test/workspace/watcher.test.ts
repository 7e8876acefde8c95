import { renameSync } from 'node:fs';
import { join } from 'node:path';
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

test.each([false, true])(
  'inputs are followed into hidden and new folders; recursive: %s',
  async (recursive) => {
    const made = project({
      '.config/level.txt': '',
      '.config/unread.txt': '',
      'cases/a/in.txt': '',
      '.draft/b/in.txt': '',
    });
    const seen = new Set();
    const watcher = new Watcher(
      new ProjectFiles(made.root),
      (paths) => paths.forEach((path) => seen.add(path)),
      recursive,
    );
    onTestFinished(() => watcher.close());
    const reports = async (...expected) => {
      await vi.waitFor(() => expect([...seen]).toEqual(expect.arrayContaining(expected)), 20_000);
      expect([...seen].filter((path) => path.includes('unread'))).toEqual([]);
      seen.clear();
    };
    watcher.follow(['.config/level.txt', '.local/deep/absent.ini', 'cases/']);
    made.write({ '.config/unread.txt': '1', '.config/level.txt': '1' });
    await reports('.config/level.txt');
    renameSync(join(made.root, '.draft/b'), join(made.root, 'cases/b'));
    await reports('cases/b', 'cases/b/in.txt');
    made.write({ '.local/deep/unread.ini': '' });
    await reports('.local');
    made.write({ '.local/deep/absent.ini': '' });
    await reports('.local/deep/absent.ini');
  },
);
