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
