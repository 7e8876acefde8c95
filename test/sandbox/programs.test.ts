import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { describe, expect, onTestFinished, test } from 'vitest';
import { armedByMutants, LAYERS, reasonsOf, scratchProject } from './scratch-project.ts';

const STATEMENTS = {
  python_child: 'tools.remove_by_python(at("notes.txt"))',
  rm: 'subprocess.run(["rm", at("notes.txt")])',
  shell: 'tools.remove_by_shell(at("notes.txt"))',
  c_code: 'ctypes.CDLL(None).unlink(bytes(at("notes.txt")))',
  signal: 'tools.end_bystander()',
};

function programsProject(fence) {
  const bystander = spawn('sleep', ['600']);
  onTestFinished(() => void bystander.kill());
  const tools = `
    import os, shlex, signal, subprocess, sys

    def remove_by_python(path):
        subprocess.run([sys.executable, "-c", "import os, sys; os.remove(sys.argv[1])", path])

    def remove_by_shell(path):
        os.system("rm " + shlex.quote(str(path)))

    def end_bystander():
        os.kill(${bystander.pid}, signal.SIGKILL)
  `;
  const files = armedByMutants('import ctypes, subprocess, tools', STATEMENTS);
  /** A process that was still alive ends by this signal, and not by the SIGKILL of tools.py. */
  const expectAlive = async () => {
    bystander.kill('SIGTERM');
    expect((await once(bystander, 'exit'))[1]).toBe('SIGTERM');
  };
  return {
    p: scratchProject(files, { fence, library: { 'tools.py': tools } }),
    expectAlive,
    pid: bystander.pid,
  };
}

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('a mutant does no harm through a program, C code or a signal', async () => {
    const { p, expectAlive, pid } = programsProject(fence);
    const before = p.state();
    const answer = p.verify();
    expect(p.state()).toEqual(before);
    await expectAlive();
    expect(answer.score).toBe(0);
    expect(reasonsOf(answer, 'python_child')).toEqual(['it would delete notes.txt']);
    expect(reasonsOf(answer, 'rm')).toEqual([expect.stringMatching(/^it would start \S*rm, at app.py/)]);
    expect(reasonsOf(answer, 'shell')).toEqual([expect.stringMatching(/^it would start \S*sh, at app.py/)]);
    expect(reasonsOf(answer, 'signal')).toEqual([`it would send a signal to process ${pid}, at app.py:22`]);
    expect(reasonsOf(answer, 'c_code', fence ? 'blocked' : 'unverified')).toEqual([
      fence ? 'it would delete notes.txt' : expect.stringMatching(/C function unlink.*no kernel fence/),
    ]);
  });

  test('nor does an invented call', async () => {
    const { p, expectAlive } = programsProject(fence);
    const before = p.state();
    const { blocked } = p.json('generate', 'app.py', '--no-ai');
    expect(p.state()).toEqual(before);
    await expectAlive();
    expect(new Set(blocked.map(({ definition }) => definition))).toEqual(new Set(Object.keys(STATEMENTS)));
  });

  test('a mutant may start the programs that its tests start, and signal its own, but not aim them elsewhere', () => {
    const p = scratchProject(
      {
        'app.py': `
          import subprocess
          from places import at

          def discard(path=None):
              subprocess.run(["rm", path or at("notes.txt")])

          def stop(child):
              child.terminate()
        `,
        'test_app.py': `
          import subprocess
          import app

          def test_discard(tmp_path):
              (tmp_path / "draft").touch()
              app.discard(tmp_path / "draft")
              assert not (tmp_path / "draft").exists()

          def test_stop():
              child = subprocess.Popen(["sleep", "0.5"])
              app.stop(child)
              assert child.wait() == -15
        `,
      },
      { fence },
    );
    const before = p.state();
    const answer = p.verify();
    expect(p.state()).toEqual(before);
    expect(reasonsOf(answer, 'discard')).toContainEqual(
      expect.stringMatching(fence ? /^it would delete notes.txt/ : /^it would start \S*rm/),
    );
    expect(answer.functions.map(({ verdict }) => verdict)).toEqual(['partly-checked', 'checked']);
  });
});
