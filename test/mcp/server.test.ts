import { request } from 'node:http';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { ResourceUpdatedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import { describe, expect, it } from 'vitest';
import { covered, recordCoverage, SHOP } from '../support/covered.ts';
import { clientOn, connect, listen } from '../support/mcp.ts';
import { project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';

async function overHttp(made) {
  const { url, headers } = await listen(made);
  return clientOn(new StreamableHTTPClientTransport(new URL(url), { requestInit: { headers } }));
}

const COVERING = 'attribution://of-test-elements-covering/';
const COVERED_BY = 'attribution://of-source-elements-covered-by/';

describe.each([
  ['stdio', connect],
  ['HTTP', overHttp],
])('over %s', (_, start) => {
  it('serves tools, resources and completions', async () => {
    const client = await start(covered(SHOP));
    const read = async (uri) => JSON.parse((await client.readResource({ uri })).contents[0].text);
    expect((await client.call('tests_covering', { element: 'Cart.total', limit: null })).text).toContain(
      '2 tests run',
    );
    expect((await client.call('code_covered_by', { test: 'test_total' })).text).toContain('3 functions');
    expect((await client.call('get_coverage')).text).toMatch(/^\d+%/);
    for (const spell of [String, encodeURIComponent]) {
      expect((await read(COVERING + spell('shop/cart.py::Cart::total'))).tests).toHaveLength(2);
      for (const label of ['a|b::c', '50%']) {
        expect(
          (await read(COVERED_BY + spell(`tests/test_cart.py::TestAdd::test_many[${label}]`))).testCount,
        ).toBe(1);
      }
    }
    await expect(read(`${COVERING}shop/crat.py`)).rejects.toThrow(/Nearest: shop\/cart.py/);
    const [source, test] = (await client.listResourceTemplates()).resourceTemplates;
    const complete = async ({ uriTemplate }, name, value) =>
      (await client.complete({ ref: { type: 'ref/resource', uri: uriTemplate }, argument: { name, value } }))
        .completion.values;
    expect(await complete(source, 'source_element_path', 'shop/cart.py::Cart::t')).toEqual([
      'shop/cart.py::Cart::total',
    ]);
    expect(await complete(test, 'test_element_path', 'many')).toEqual([
      'tests/test_cart.py::TestAdd::test_many',
    ]);
  });

  it('gives errors as results, with a code and a next step', async () => {
    const client = await start(project(SHOP));
    expect(await client.call('get_coverage')).toMatchObject({
      isError: true,
      text: expect.stringMatching(/^no-coverage: .*\nRecord with/),
    });
    expect(await client.call('tests_covering', { elemnt: 'x' })).toMatchObject({
      isError: true,
      text: expect.stringMatching(/^bad-arguments: .*elemnt.*\ntests_covering takes: element/),
    });
  });

  it('tells a subscriber when its answer changes, and only then', async () => {
    const made = project(SHOP);
    const client = await start(made);
    const heard = [];
    client.setNotificationHandler(
      ResourceUpdatedNotificationSchema,
      ({ params }) => void heard.push(params.uri),
    );
    const [tax, add] = [`${COVERING}shop/tax.py::total`, `${COVERING}shop/cart.py::Cart::add`];
    for (const uri of [tax, add]) await client.subscribeResource({ uri });
    recordCoverage(made);
    const until = (uri) => expect.poll(() => heard, { timeout: 30_000 }).toContain(uri);
    await expect
      .poll(async () => (await client.call('tests_covering', { element: 'Cart.add' })).text, {
        timeout: 30_000,
      })
      .toContain('5 tests');
    await until(add);
    made.replace('shop/tax.py', 'net * 2', 'net * 3');
    heard.length = 0;
    await until(tax);
    await client.unsubscribeResource({ uri: tax });
    heard.length = 0;
    made.replace('shop/tax.py', 'net * 3', 'net * 2');
    made.replace('shop/cart.py', 'price < 0', 'price <= 0');
    await until(add);
    expect(heard).not.toContain(tax);
  });
});

it('takes an argument in another form that has one meaning, and says what else it wants', async () => {
  const client = await connect(covered(SHOP));
  const text = async (...call) => (await client.call(...call)).text;
  expect(await text('tests_covering', { element: 'Cart.total', limit: '1' })).toContain('+1 more');
  for (const tests of ['test_total', '["test_total"]'])
    expect(await text('run_tests', { tests, fail_fast: 'true' })).toMatch(/^1 passed/);
  expect(await text('tests_covering')).toMatch(
    /element is missing: give a string \(pkg.*\n.*element \(required\)/,
  );
  expect(await text('run_tests', { affected: 'yes' })).toContain('affected must be true or false, not "yes"');
  expect(await text('run_tests', { tests: [1, 2] })).toMatch(
    /: tests must be a list of strings [^;]*not \[1,2\]\.\n/,
  );
  expect(await text('export_results')).toContain('format is missing: give one of json, junit');
  expect(await text('get_coverage', { limit: 0 })).toContain('limit: Too small');
  expect(await text('tests_covering', { element: 'Cart.total', cursor: 9 })).toContain(
    'ask without a cursor',
  );
  await expect(client.call('run_test')).rejects.toThrow(/Use one of: .*run_tests/);
});

it('ends at a message over its limit, rather than leave the client waiting', async () => {
  const client = await connect(project());
  await expect(client.call('analyze_code', { code: '#'.repeat(11 << 20) })).rejects.toThrow(
    /Connection closed/,
  );
});

it('lists all tools in 3,000 tokens', async () => {
  const { tools } = await (await connect(project())).listTools();
  expect(tokens(JSON.stringify(tools))).toBeLessThanOrEqual(3000);
});

it('says of each tool what it can do', async () => {
  const { tools } = await (await connect(project())).listTools();
  // The defaults are the specification's. The last two hints apply only to a tool that is not read-only.
  const kindOf = ({
    readOnlyHint = false,
    openWorldHint = true,
    destructiveHint = true,
    idempotentHint = false,
  }) =>
    [
      readOnlyHint ? 'reads' : destructiveHint ? 'destroys' : 'adds',
      openWorldHint ? 'anywhere' : 'here',
      ...(!readOnlyHint && idempotentHint ? ['once'] : []),
    ].join(' ');
  const kinds = {};
  for (const { name, annotations } of tools) (kinds[kindOf(annotations)] ??= []).push(name);
  expect(kinds).toEqual({
    'reads here': ['tests_covering', 'code_covered_by', 'get_coverage', 'get_failure', 'analyze_code'],
    'reads anywhere': ['analyze_repository', 'get_repo_file'],
    'adds anywhere once': ['affected_tests', 'create_test_pr'],
    'destroys here once': ['export_results'],
    'destroys anywhere once': ['comment_test_results'],
    'destroys anywhere': [
      'list_tests',
      'run_tests',
      'trace_test',
      'test_health',
      'verify_tests',
      'generate_tests',
      'fix_code',
    ],
  });
});

it('runs no code of the project in a tool that is read-only', async () => {
  const p = project({
    'conftest.py': 'open("imported", "w").close()',
    'lib.py': 'open("imported", "w").close()\ndef f():\n    return 1',
    'test_a.py': 'import lib\ndef test_a():\n    assert lib.f() == 2',
  });
  p.whotests('run');
  p.remove('imported');
  p.replace('lib.py', 'return 1', 'return 3');
  const client = await connect(p);
  const calls = {
    tests_covering: { element: 'lib.py::f' },
    code_covered_by: { test: 'test_a' },
    get_coverage: {},
    get_failure: { test: 'test_a' },
    analyze_code: { file_path: 'lib.py' },
  };
  for (const [name, args] of Object.entries(calls))
    expect((await client.callTool({ name, arguments: args })).isError, name).toBeFalsy();
  expect(() => p.read('imported')).toThrow('ENOENT');
  p.write({ 'test_new.py': 'def test_new(): pass' });
  await client.callTool({ name: 'list_tests', arguments: {} });
  expect(p.read('imported')).toBe('');
});

it('verifies with the number of jobs that it is given', async () => {
  const client = await connect(
    project({
      'lib.py': 'def f():\n    return 1',
      'test_a.py': 'import lib\ndef test_a():\n    assert lib.f() == 1',
    }),
  );
  const verify = (jobs) => client.callTool({ name: 'verify_tests', arguments: { jobs } });
  expect((await verify(1)).content[0].text).toContain('checked');
  expect(await verify(0)).toMatchObject({
    isError: true,
    content: [{ text: expect.stringContaining('jobs') }],
  });
});

it('refuses HTTP without the token, or from a foreign host or origin', async () => {
  const { url, headers } = await listen(project());
  const params = {
    protocolVersion: '2025-11-25',
    capabilities: {},
    clientInfo: { name: 'test', version: '1' },
  };
  const status = (more) =>
    new Promise((resolve, reject) => {
      const all = {
        'Content-Type': 'application/json',
        Accept: 'application/json, text/event-stream',
        ...more,
      };
      request(url, { method: 'POST', headers: all }, (response) => resolve(response.resume().statusCode))
        .on('error', reject)
        .end(JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'initialize', params }));
    });
  expect(await status(headers)).toBe(200);
  expect(await status({})).toBe(401);
  expect(await status((await listen(project())).headers)).toBe(401);
  expect(await status({ ...headers, Host: 'rebound.invalid' })).toBe(403);
  expect(await status({ ...headers, Origin: 'https://page.invalid' })).toBe(403);
});
