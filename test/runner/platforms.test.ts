import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { assetPath } from '../../src/assets.ts';
import { environmentFingerprint } from '../../src/runner/environment.ts';
import { howItEnded } from '../../src/runner/problems.ts';
import { dumpedStack } from '../../src/runner/stack.ts';
import { project } from '../support/project.ts';
import { lacksPosix } from '../support/skips.ts';
import { outcomes, run } from './support.ts';

// What only Windows or macOS would meet, as far as it can be staged anywhere.

afterEach(() => vi.unstubAllEnvs());

/** The JSON of a Python expression over one module of the plugin. */
function evaluate(p, module, expression, before = '') {
  p.env.PYTHONPATH = assetPath('src/plugin');
  const code = `import json, os\nimport whotests_plugin.${module} as m\n${before}\nprint(json.dumps(${expression}))`;
  const { stdout, stderr } = p.python('-c', code);
  expect(stderr).toBe('');
  return JSON.parse(stdout);
}

test("a stack from Windows: the drive's case, and a folder that looks like an escape", () => {
  const { root } = project({ 'x86/lib.py': 'a = 1\r\nb = 2', 'é.py': 'c = 3' });
  const dump = [
    'Windows fatal exception: access violation',
    'Current thread 0x1 (most recent call first):',
    '  File "c:\\work\\x86\\lib.py", line 2 in inner',
    '  File "C:\\Work\\\\xe9.py", line 1 in outer',
    '  File "C:\\Work\\.venv\\Lib\\site-packages\\_pytest\\python.py", line 9 in call',
  ];
  expect(dumpedStack(dump.join('\n'), root, 'C:\\Work').frames).toEqual([
    { path: 'é.py', line: 1, function: 'outer', user: true, source: 'c = 3' },
    { path: 'x86/lib.py', line: 2, function: 'inner', user: true, source: 'b = 2' },
  ]);
});

test('an exit code of Windows may be a crash', () => {
  expect([3221225477, 3, 4294967295].map((code) => howItEnded({ code }))).toEqual([
    'crashed Python (0xC0000005)',
    'ended Python with exit code 3',
    'ended Python with exit code 4294967295',
  ]);
});

test('output is UTF-8 whatever the code page', async () => {
  vi.stubEnv('PYTHONIOENCODING', 'cp1252');
  const result = await run(project({ 'test_a.py': 'def test_a(): print("é → 日本")' }), { args: ['-s'] });
  expect([outcomes(result), result.output]).toEqual([
    { test_a: 'passed' },
    expect.stringContaining('é → 日本'),
  ]);
});

test('a joined command line keeps a path with spaces whole', () => {
  const line = JSON.stringify('"C:\\Program Files\\Python\\python.exe" -I -c "import a; a.b()"');
  expect(evaluate(project(), 'recording.observer', `m.words_of(${line})`)).toEqual([
    'C:\\Program Files\\Python\\python.exe',
    '-I',
    '-c',
    'import a; a.b()',
  ]);
});

test.skipIf(lacksPosix())('folders in another case are spelled as on the disk', () => {
  const p = project({ 'Work/src/lib.py': '' });
  // A disk that ignores case, for the copy of `os` that the plugin uses.
  const ignoring = `
m.MAY_IGNORE_CASE = True
top, fold = os.getcwd(), lambda path: path.replace("/WORK", "/Work").replace("/SRC", "/src")
m.os.stat, m.os.listdir = lambda path: os.stat(fold(path)), lambda path: os.listdir(fold(path))`;
  expect(evaluate(p, 'project', 'm.Project("Work").path_of(top + "/WORK/SRC/lib.py")', ignoring)).toBe(
    'src/lib.py',
  );
});

test.skipIf(lacksPosix())('a workspace below a link, as /tmp is on macOS', () => {
  const p = project();
  mkdirSync(join(p.root, 'private/work'), { recursive: true });
  symlinkSync(join(p.root, 'private'), join(p.root, 'tmp'));
  const paths =
    '[m.Project("private/work").path_of(os.path.abspath(f)) for f in ("tmp/work/a.py", "tmp/a.py")]';
  expect(evaluate(p, 'project', paths)).toEqual(['a.py', null]);
});

test.skipIf(lacksPosix())('ps tells who started whom', () => {
  expect(evaluate(project(), 'supervisor', 'dict(m._parents_by_ps())[os.getpid()]')).toBe(process.pid);
});

test.each([
  'home/Library/Python/3.12/lib/python/site-packages',
  'roaming/Python/Python312/site-packages',
  'local/Programs/Python/Python312/Lib/site-packages',
  'usr/lib64/python3.12/site-packages',
])("a package in %s changes a system Python's fingerprint", (site) => {
  const p = project({ 'usr/bin/python': '' });
  const folders = { HOME: 'home', USERPROFILE: 'home', APPDATA: 'roaming', LOCALAPPDATA: 'local' };
  for (const [name, folder] of Object.entries(folders)) vi.stubEnv(name, join(p.root, folder));
  const print = () => environmentFingerprint({ command: [join(p.root, 'usr/bin/python')], custom: false });
  const before = print();
  p.write({ [`${site}/a-1.dist-info/METADATA`]: '' });
  expect(print()).not.toBe(before);
});
