import { expect, onTestFinished, test } from 'vitest';
import { doctorReply } from '../../src/replies/doctor.ts';
import { diagnose } from '../../src/runs/doctor.ts';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

async function doctor(files, options = {}) {
  const workspace = Workspace.open(project(files).root, { settings: { python: PYTHON }, ...options });
  onTestFinished(() => workspace.close());
  return doctorReply(await diagnose(workspace));
}

test('says what was found, and warns of a package that is installed as a copy', async () => {
  const { text, unable } = await doctor({
    'src/radon/__init__.py': '',
    'test_a.py': 'def test_a(): assert 0',
  });
  expect(text.split('\n')).toEqual([
    'Ready to run tests, with 1 warning.',
    'pytest root .: 1 test',
    expect.stringMatching(/^ {2}Python 3\.\d+\.\d+: .*python.* \(from /),
    expect.stringMatching(/^ {2}pytest \d.*pytest-xdist \d/),
    expect.stringMatching(/^ {2}Recorder: (sys.monitoring|coverage.py's tracer)\./),
    expect.stringMatching(/^ {2}Sandbox: audit hook/),
    expect.stringMatching(/^ {2}Warning: radon is installed as a copy.*pip install -e/),
    'Attribution: none yet. `whotests run` records it.',
  ]);
  expect(unable).toBe(false);
});

test('each root has its own problems', async () => {
  const { data, unable } = await doctor({
    'a/pytest.ini': '',
    'a/conftest.py': 'import absent',
    'b/pytest.ini': '',
    'b/test_b.py': 'def test_b(): pass',
  });
  expect(data.roots).toMatchObject([
    { directory: 'a', findings: [{ code: 'broken-conftest' }] },
    { directory: 'b', tests: 1, findings: [] },
  ]);
  expect(unable).toBe(true);
});

test('a missing interpreter and an untrusted workspace are findings', async () => {
  expect((await doctor({}, { settings: { python: 'absent/python' } })).text).toContain('absent/python');
  const untrusted = await doctor({ 'test_a.py': '' }, { trusted: false });
  expect(untrusted.data).toMatchObject({ roots: [], findings: [{ code: 'untrusted' }] });
});
