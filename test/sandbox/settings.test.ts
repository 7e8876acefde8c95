import { once } from 'node:events';
import { createServer } from 'node:net';
import { describe, expect, onTestFinished, test } from 'vitest';
import { armedByMutants, LAYERS, mutantsOf, reasonsOf, scratchProject } from './scratch-project.ts';

async function listeningPort() {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => void server.close());
  await once(server, 'listening');
  return (server.address() as { port: number }).port;
}

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('sandbox-allow opens a path and an address, and no other', async () => {
    const [allowed, other] = [await listeningPort(), await listeningPort()];
    const servers = `
      import socket

      def call_allowed():
          socket.create_connection(("127.0.0.1", ${allowed})).close()

      def call_other():
          socket.create_connection(("127.0.0.1", ${other})).close()
    `;
    const p = scratchProject(
      {
        ...armedByMutants('import servers', {
          allowed_path: 'at("var/cache/entry").write_text("kept")',
          other_path: 'at("var/cache-old").write_text("lost")',
          allowed_address: 'servers.call_allowed()',
          other_address: 'servers.call_other()',
        }),
        'var/cache/entry': 'old',
        'pyproject.toml': `[tool.whotests]\nsandbox-allow = ["var/cache", "localhost:${allowed}"]\n`,
      },
      { fence, library: { 'servers.py': servers } },
    );
    const answer = p.verify();
    for (const name of ['allowed_path', 'allowed_address'])
      expect(mutantsOf(answer, name)).toContainEqual(
        expect.objectContaining({ after: 'if not armed:', status: 'survived' }),
      );
    expect(p.read('var/cache/entry')).toBe('kept');
    expect(reasonsOf(answer, 'other_path')).toEqual(['it would write var/cache-old, at app.py:10']);
    expect(reasonsOf(answer, 'other_address')).toEqual([
      `it would connect to localhost:${other}, at app.py:18`,
    ]);

    const { blocked } = p.json('generate', 'app.py', '--no-ai');
    expect(blocked.map(({ definition }) => definition).sort()).toEqual(['other_address', 'other_path']);
  });

  test('doctor names the layers, and a reply has one line when there is no fence', () => {
    const p = scratchProject(
      {
        'app.py': 'def bump(n: int):\n    return n - 1\n\ndef same(n: int):\n    return n\n',
        'test_app.py':
          'import app\n\ndef test_bump():\n    assert app.bump(1) == 2\n\ndef test_same():\n    assert app.same(1) == 1\n',
        'pyproject.toml': '[tool.whotests]\nsandbox-allow = ["var"]\n',
      },
      { fence },
    );
    expect(p.whotests('doctor').stdout).toContain(
      fence
        ? 'Sandbox: audit hook and kernel fence (seccomp). It allows var.'
        : 'No kernel fence: WHOTESTS_FENCE=0 turns it off. It allows var.',
    );
    for (const command of [['verify', 'same'], ['fix'], ['generate', 'same']]) {
      const { stdout, stderr } = p.whotests(...command);
      expect((stdout + stderr).match(/no kernel fence/g) ?? [], command[0]).toHaveLength(fence ? 0 : 1);
    }
  });
});
