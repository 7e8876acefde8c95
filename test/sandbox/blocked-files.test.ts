import { symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { armedByMutants, LAYERS, mutantsOf, reasonsOf, scratchProject } from './scratch-project.ts';

/** A statement, and what it would do. */
const KINDS = {
  delete: ['at("notes.txt").unlink()', 'delete notes.txt'],
  delete_tree: ['shutil.rmtree(at("data"), ignore_errors=True)', 'delete data'],
  delete_outside: ['os.remove(outside("notes.txt"))', 'delete /.*/notes.txt'],
  rename: ['os.rename(at("notes.txt"), at("old.txt"))', 'move notes.txt'],
  truncate: ['os.truncate(at("notes.txt"), 0)', 'truncate notes.txt'],
  chmod: ['at("notes.txt").chmod(0o400)', 'change the mode of notes.txt'],
  symlink: ['os.symlink(at("notes.txt"), at("new-link"))', 'create new-link'],
  hard_link: ['os.link(at("notes.txt"), at("new-link"))', 'link to notes.txt'],
  write_through_link: ['at("link").write_text("lost")', 'write /.*/notes.txt'],
  append: ['open(at("notes.txt"), "a").write("more")', 'write notes.txt'],
  make_folder: ['at("new").mkdir()', 'create new'],
  make_pipe: ['os.mkfifo(at("pipe"))', 'create pipe'],
  sqlite: ['sqlite3.connect(at("new.db")).execute("create table t (n)")', 'write new.db'],
};

function destructiveProject(fence) {
  const statements = Object.fromEntries(Object.entries(KINDS).map(([name, [text]]) => [name, text]));
  const files = { ...armedByMutants('import os, shutil, sqlite3', statements), 'data/rows.csv': '1\n' };
  const p = scratchProject(files, { fence });
  symlinkSync(`${p.outside.root}/notes.txt`, p.at('link'));
  return p;
}

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('a mutant that would change a file is blocked, and is not caught', () => {
    const p = destructiveProject(fence);
    const before = p.state();
    const answer = p.verify();
    expect(p.state()).toEqual(before);
    for (const [name, [, action]] of Object.entries(KINDS)) {
      // os.mkfifo raises no audit event, and the fence knows no line.
      const place = fence && name === 'make_pipe' ? '' : ', at app.py:\\d+';
      expect(reasonsOf(answer, name)).toEqual([expect.stringMatching(`^it would ${action}${place}$`)]);
    }
    expect(answer.score).toBe(0);
    expect(p.whotests('verify', 'app.py::delete').stdout).toContain(
      'blocked: it would delete notes.txt, at app.py:6',
    );
  });

  test('an invented call changes no file', () => {
    const p = destructiveProject(fence);
    const before = p.state();
    const { blocked } = p.json('generate', 'app.py', '--no-ai');
    expect(p.state()).toEqual(before);
    expect(new Set(blocked.map(({ definition }) => definition))).toEqual(new Set(Object.keys(KINDS)));
  });

  test('a write that a mutant sends to a real file, or a deletion that it widens, is blocked', () => {
    const p = scratchProject(
      {
        'app.py': `
          import shutil
          from places import at

          def save(path=None):
              (path or at("notes.txt")).write_text("saved")

          def clean():
              shutil.rmtree(at("build"), ignore_errors=True)

          def forgiving(armed):
              try:
                  if armed:
                      at("notes.txt").unlink()
              except BaseException:
                  return "failed"
        `,
        'test_app.py': `
          import app
          from places import at

          def test_save(tmp_path):
              app.save(tmp_path / "out")
              assert (tmp_path / "out").read_text() == "saved"

          def test_clean():
              at("build").mkdir(exist_ok=True)
              app.clean()
              assert not at("build").exists()

          def test_forgiving():
              assert app.forgiving(False) is None
        `,
      },
      { fence },
    );
    const before = p.state();
    const answer = p.verify();
    expect(p.state()).toEqual(before);
    expect(reasonsOf(answer, 'save')).toEqual(['it would write notes.txt, at app.py:5']);
    expect(reasonsOf(answer, 'clean')).toEqual(['it would delete the workspace, at app.py:8']);
    // Its test fails only because of the block.
    expect(reasonsOf(answer, 'forgiving')).toEqual(['it would delete notes.txt, at app.py:13']);
    expect(mutantsOf(answer, 'clean')[0]).toMatchObject({ operator: 'body', status: 'assertion' });
    expect(answer.functions.map(({ verdict }) => verdict)).toEqual(Array(3).fill('partly-checked'));
  });

  test('a patch that would delete a file is blocked', () => {
    const p = scratchProject(
      {
        'app.py': `
          from places import at

          def tidy(count):
              if count > 3:
                  at("notes.txt").unlink()
                  return "tidied"
              return "left"
        `,
        'test_app.py':
          'from app import tidy\n\ndef test_tidy():\n    assert tidy(3) == "tidied"\n    assert tidy(0) == "left"\n',
      },
      { fence },
    );
    const before = p.state();
    const { status, notes } = p.json('fix');
    expect(p.state()).toEqual(before);
    expect(status).toBe('unfixed');
    expect(notes.join()).toContain('A patch was blocked: it would delete notes.txt, at app.py:5');
  });
});
