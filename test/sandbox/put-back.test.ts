import { chmodSync, symlinkSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { LAYERS, mutantsOf, scratchProject, statusesOf } from './scratch-project.ts';

const WRITERS = {
  'app.py': `
    def label(n):
        return n + 1

    def unchecked(n):
        return n * 2 + 3
  `,
  'test_app.py': `
    import os, shutil, sqlite3
    import app
    from places import at, outside

    def test_files():
        at("report.txt").write_text(str(app.unchecked(1)))
        outside("notes.txt").write_text(str(app.unchecked(1)))
        at("report.txt").chmod(0o600)
        at("latest").unlink()
        at("latest").symlink_to("report.txt")
        assert app.label(1) == 2

    def test_folders():
        shutil.rmtree(at("site.old"), ignore_errors=True)
        at("site").rename(at("site.old"))
        at("site/pages").mkdir(parents=True)
        at("site/pages/index.html").write_text(str(app.unchecked(2)))
        assert app.label(2) == 3

    def test_rows_of_earlier_runs_agree():
        database = sqlite3.connect(at("app.db"))
        database.execute("pragma journal_mode = wal")
        database.execute("create table if not exists seen (n)")
        assert database.execute("select count(*) from seen where n != 9").fetchone() == (0,)
        database.execute("insert into seen values (?)", [app.unchecked(3)])
        database.commit()
  `,
  'site/pages/index.html': 'published\n',
};

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('what tests write is put back, and decides no other mutant, for any number of jobs', () => {
    const p = scratchProject(WRITERS, { fence });
    symlinkSync('notes.txt', p.at('latest'));
    p.record();
    p.write({ 'report.txt': 'edited\n', 'site/pages/index.html': 'edited\n' });
    p.outside.write({ 'notes.txt': 'edited\n' });
    chmodSync(p.at('report.txt'), 0o664);
    p.remove('latest');
    symlinkSync('notes.txt', p.at('latest'));
    const before = p.state();
    const [one, three] = ['1', '3'].map((jobs) => p.verify('--force', '--jobs', jobs));
    expect(p.state()).toEqual(before);
    expect(statusesOf(three)).toEqual(statusesOf(one));
    expect(one.functions.map(({ verdict }) => verdict)).toEqual(['checked', 'pseudo-tested']);
    expect(new Set(mutantsOf(one, 'unchecked').map(({ status }) => status))).toEqual(new Set(['survived']));
  });

  test.each([
    [
      'a locked file',
      'out = open(at("app.log"), "a", buffering=1); fcntl.flock(out, fcntl.LOCK_EX | fcntl.LOCK_NB)',
      'print(n, file=out)',
    ],
    ['a logging handler', 'logging.basicConfig(filename=at("app.log"), force=True)', 'logging.error(n)'],
    [
      'an SQLite connection',
      'db = sqlite3.connect(at("app.db"), isolation_level=None); db.execute("pragma journal_mode = wal")',
      'db.execute("create table if not exists t (n)"); db.execute("insert into t values (?)", [n])',
    ],
  ])('what goes through %s that was opened at import is put back', (_, opening, writing) => {
    const p = scratchProject(
      {
        'output.py': `import fcntl, logging, sqlite3\nfrom places import at\n${opening}\n\ndef emit(n):\n    ${writing}\n`,
        'app.py': 'from output import emit\n\ndef bump(n):\n    emit(n)\n    return n + 1\n',
        'test_app.py': 'from app import bump\n\ndef test_bump():\n    assert bump(1) == 2\n',
      },
      { fence },
    );
    p.record();
    const before = p.state();
    const { counts } = p.verify();
    expect(p.state()).toEqual(before);
    expect(counts).toMatchObject({ survived: 1, blocked: 0, unverified: 0 });
    expect(counts.assertion).toBeGreaterThan(1);
  });
});
