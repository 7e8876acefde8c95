import { describe, expect, test } from 'vitest';
import { LAYERS, pythonWithLibraries, scratchProject } from './scratch-project.ts';

/** Each is the body of a test of its own function, `f`. */
const HABITS = {
  temporary_folder: `
    with tempfile.TemporaryDirectory() as folder:
        open(os.path.join(folder, "a"), "w").close()
        assert f(1) == 2`,
  random_name_in_workspace: `
    with tempfile.NamedTemporaryFile(dir=at(".")) as file:
        file.write(b"x")
        assert f(1) == 2`,
  random_folder_outside: `
    with tempfile.TemporaryDirectory(dir=outside(".")) as folder:
        open(os.path.join(folder, "a"), "w").close()
        assert f(1) == 2`,
  free_port: `
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()):
        assert f(1) == 2`,
  port_chosen_first: `
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = server.getsockname()
    with socket.create_server(address), socket.create_connection(address):
        assert f(1) == 2`,
  event_loop: `
    assert asyncio.run(asyncio.to_thread(f, 1)) == 2`,
  forked_pool: `
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply(f, [1]) == 2`,
  spawned_pool: `
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        assert pool.apply(abs, [f(1)]) == 2`,
  examples: `
    @settings(max_examples=5, deadline=None, phases=[Phase.reuse, Phase.generate], suppress_health_check=list(HealthCheck))
    @given(strategies.integers())
    def check(n):
        assert f(n) == n + 1
    check()`,
};

const IPV6_PROBE = `import socket
try:
    with socket.socket(socket.AF_INET6) as probe:
        probe.bind(("::1", 0))
except OSError:
    pass
`;

describe.each(LAYERS)('$layers', ({ fence }) => {
  test('the usual habits of tests block no mutant', () => {
    const each = (text) => Object.entries(HABITS).map(text).join('');
    const p = scratchProject(
      {
        'app.py': IPV6_PROBE + each(([name]) => `\ndef ${name}(n):\n    return n + 1\n`),
        'test_app.py': `import asyncio, multiprocessing, os, socket, tempfile
from hypothesis import HealthCheck, Phase, given, settings, strategies
import app
from places import at, outside
${each(([name, body]) => `\ndef test_${name}():\n    f = app.${name}${body}\n`)}`,
      },
      { fence, python: pythonWithLibraries() },
    );
    const before = p.state();
    const { functions } = p.verify();
    expect(p.state()).toEqual(before);
    expect(functions.map(({ name, verdict, reason }) => `${name}: ${reason ?? verdict}`)).toEqual(
      Object.keys(HABITS).map((name) => `${name}: checked`),
    );
  });

  test('generate says nothing of an import that probes for IPv6', () => {
    const p = scratchProject({ 'app.py': `${IPV6_PROBE}\ndef bump(n: int):\n    return n + 1\n` }, { fence });
    const { blocked, tests } = p.json('generate', 'app.py', '--no-ai');
    expect(blocked).toEqual([]);
    expect(tests).not.toEqual([]);
  });
});
