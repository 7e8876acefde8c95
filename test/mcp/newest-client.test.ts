import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { describe, expect, it, onTestFinished } from 'vitest';
import { SHOP, TAX_TESTS } from '../github/shop.ts';
import { standIn } from '../github/stand-in/server.ts';
import { listen } from '../support/mcp.ts';
import { CLI, project } from '../support/project.ts';

const NEWEST = { versionNegotiation: { mode: { pin: '2026-07-28' } } };
const TOTAL = 'src/shop/cart.py::Cart::total';
const repo_url = 'acme/shop';

/** In an order in which each has something to answer. */
const CALLS = [
  ['list_tests', {}, /^1 test/],
  ['run_tests', {}, /^1 passed/],
  ['tests_covering', { element: TOTAL }, /1 test runs/],
  ['code_covered_by', { test: 'test_total' }, /total/],
  ['get_coverage', {}, /^\d+%/],
  ['get_failure', {}, /^No failure/],
  ['trace_test', { test: 'test_total' }, /Cart\.total\(/],
  ['test_health', {}, /slow/i],
  ['affected_tests', { files: ['src/shop/cart.py'] }, /test_cart/],
  ['export_results', { format: 'junit' }, /junit\.xml/],
  ['verify_tests', { element: TOTAL }, /caught/],
  ['analyze_code', { file_path: 'src/shop/tax.py' }, /rate/],
  ['generate_tests', { file_path: 'src/shop/tax.py', budget_seconds: 1 }, /\btests?\b/],
  ['fix_code', {}, /^Nothing to fix/],
  ['analyze_repository', { repo_url }, /tax\.py/],
  ['get_repo_file', { repo_url, file_path: 'README.md' }, /# Shop/],
  ['create_test_pr', { repo_url, test_code: TAX_TESTS, target_file: 'src/shop/tax.py' }, /^Opened/],
  ['comment_test_results', { repo_url, pr_number: 1, test_results: '1 passed' }, /^Commented/],
];

const TRANSPORTS = {
  stdio: ({ root, env }) =>
    new StdioClientTransport({ command: process.execPath, args: [CLI, 'mcp'], cwd: root, env }),
  async HTTP(made) {
    const { url, headers } = await listen(made);
    return new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } });
  },
};

describe.each(Object.entries(TRANSPORTS))('the 2.x client, over %s', (_, transportTo) => {
  async function connect(made, options) {
    const client = new Client({ name: 'test', version: '1' }, options);
    await client.connect(await transportTo(made));
    onTestFinished(() => client.close());
    return client;
  }

  it('uses every tool and prompt in revision 2026-07-28', async () => {
    (await standIn()).add(repo_url, SHOP);
    const client = await connect(project(SHOP), NEWEST);
    const { tools } = await client.listTools();
    expect(tools.map(({ name }) => name).sort()).toEqual(CALLS.map(([name]) => name).sort());
    const progressed = new Set();
    for (const [name, args, answer] of CALLS) {
      const options = { timeout: 110_000, onprogress: () => progressed.add(name) };
      const { content, isError } = await client.callTool({ name, arguments: args }, options);
      expect(isError, content[0].text).toBeFalsy();
      expect(content[0].text, name).toMatch(answer);
    }
    expect(progressed).toContain('run_tests');
    const prompt = async (name, args) =>
      (await client.getPrompt({ name, arguments: args })).messages[0].content.text;
    expect(await prompt('test_this_change', { since: 'main' })).toContain('verify_tests with since="main"');
    expect(await prompt('repair_this_failure', { test: 'a' })).toContain('fix_code with tests=["a"]');
  });

  it.each([
    ['revision 2026-07-28', NEWEST, (client, uris) => client.listen({ resourceSubscriptions: uris })],
    [
      'its default revision',
      {},
      (client, uris) => Promise.all(uris.map((uri) => client.subscribeResource({ uri }))),
    ],
  ])('reads, completes and subscribes to both resources in %s', async (_, options, subscribe) => {
    const made = project(SHOP);
    const client = await connect(made, options);
    const uris = [
      `attribution://of-test-elements-covering/${TOTAL}`,
      'attribution://of-source-elements-covered-by/tests/test_cart.py::test_total',
    ];
    const heard = new Set();
    client.setNotificationHandler(
      'notifications/resources/updated',
      ({ params }) => void heard.add(params.uri),
    );
    await subscribe(client, uris);
    await client.callTool({ name: 'run_tests', arguments: {} }, { timeout: 110_000 });
    await expect.poll(() => heard, { timeout: 30_000 }).toEqual(new Set(uris));
    for (const uri of uris)
      expect(JSON.parse((await client.readResource({ uri })).contents[0].text).testCount).toBe(1);

    const [{ uriTemplate }] = (await client.listResourceTemplates()).resourceTemplates;
    const { completion } = await client.complete({
      ref: { type: 'ref/resource', uri: uriTemplate },
      argument: { name: 'source_element_path', value: TOTAL.slice(0, -2) },
    });
    expect(completion.values).toEqual([TOTAL]);

    heard.clear();
    made.replace('src/shop/cart.py', 'sum(self.prices)', 'sum(self.prices, 0)');
    await expect.poll(() => heard, { timeout: 30_000 }).toContain(uris[0]);
  });
});
