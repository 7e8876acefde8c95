import { expect, it } from 'vitest';
import { connect } from '../support/mcp.ts';
import { dedent, project } from '../support/project.ts';
import { tokens } from '../support/tokens.ts';

const PRICES = dedent(`
  def discount(total: float, member: bool = False) -> float:
      if total < 0:
          raise ValueError("total must not be negative")
      return total * 0.9 if member else total

  def label(n):
      return f"{n} items"
`);

it('hands test_code from generate_tests to run_tests unchanged, for code and for a file', async () => {
  const client = await connect(project({ 'shop/__init__.py': '', 'shop/prices.py': PRICES }));
  for (const given of [{ code: PRICES }, { file_path: 'shop/prices.py' }]) {
    const generated = await client.call('generate_tests', given);
    const { test_code, evidence } = generated.structuredContent;
    expect(evidence).toMatch(/^\d+ tests .*passing in 3 orders[^]*Lines run in functions: 0 → 4 of 4/);
    expect(tokens(evidence)).toBeLessThan(200);
    expect(generated.text).toContain(evidence);
    expect(generated.text).toContain(`\`\`\`python\n${test_code}\`\`\``);
    const run = await client.call('run_tests', { source_code: PRICES, test_code });
    expect(run.text).toMatch(/^\d+ passed[^]*100%/);
  }
});

it('writes a new file only on request, and never over one', () => {
  const made = project({
    'prices.py': PRICES,
    'tests/test_prices.py': 'def test_nothing():\n    assert 1\n',
  });
  const refused = made.whotests('generate', 'prices.py', '--write', 'tests/test_prices.py');
  expect([refused.status, refused.stdout + refused.stderr]).toEqual([
    2,
    expect.stringContaining('never written over'),
  ]);

  expect(made.whotests('generate', 'prices.py::label', '--write').stdout).toContain(
    'Written to tests/test_prices_more.py',
  );
  expect(made.read('tests/test_prices.py')).toContain('test_nothing');
  expect(made.read('tests/test_prices_more.py')).not.toContain('discount');
  expect(made.whotests('run').status).toBe(0);

  const rows = made.whotests('analyze', 'prices.py').stdout.split('\n');
  expect(rows.slice(0, 4)).toEqual([
    'prices.py: 2 functions, 0 classes, 0 methods; complexity 2.0 mean, 3 max; 60% annotated',
    'Most in need of a test first:',
    '1 discount(total: float, member: bool = False) -> float  complexity 3, untested',
    expect.stringMatching(/^6 label\(n\) {2}complexity 1, (executed|untested)/),
  ]);
});

it('analyses code without running it, whatever its line ends, and places syntax errors', async () => {
  const made = project();
  const client = await connect(made);
  const analyze = async (code) => (await client.call('analyze_code', { code })).text;
  expect(await analyze(`\uFEFF${PRICES.replaceAll('\n', '\r\n')}`)).toBe(await analyze(PRICES));
  expect(await analyze('open("ran.txt", "w")\ndef f(:\n')).toMatch(/1 syntax error[^]*syntax error 2:\d+/);
  expect(() => made.read('ran.txt')).toThrow();
  expect(await client.call('analyze_code', {})).toMatchObject({ isError: true });

  const long = await analyze(Array.from({ length: 400 }, (_, i) => `def f${i}(a=[]): ...\n`).join(''));
  expect(long).toMatch(/\+\d+ more: cursor=/);
  expect(tokens(long)).toBeLessThan(600);
});
