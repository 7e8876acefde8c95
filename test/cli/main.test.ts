import { expect, it } from 'vitest';
import { covered, SHOP } from '../support/covered.ts';
import { project } from '../support/project.ts';

it('answers as text and as JSON, from any folder, and leaves git clean', () => {
  const made = covered({ ...SHOP, '.gitignore': '.coverage\n__pycache__\n' });
  made.git('init');
  made.git('add', '.');
  const before = made.git('status', '--porcelain');
  expect(made.whotests('covering', 'Cart.total')).toMatchObject({
    status: 0,
    stderr: '',
    stdout: expect.stringContaining('2 tests run'),
  });
  const answer = JSON.parse(project().whotests('-C', made.root, 'covered-by', 'test_total', '--json').stdout);
  expect(answer.functions.map(({ name }) => name).sort()).toEqual([
    'Cart::__init__',
    'Cart::add',
    'Cart::total',
  ]);
  expect(made.git('status', '--porcelain')).toBe(before);
});

it('exits with 1 below a gate, and with 2 when it cannot do the job', () => {
  const made = covered(SHOP);
  expect(made.whotests('coverage', '--fail-under', '50').status).toBe(0);
  expect(made.whotests('coverage', '--fail-under', '100').status).toBe(1);
  expect(made.whotests('coverage', '--fail-under', 'most').status).toBe(2);
  expect(made.whotests('no-such-command').status).toBe(2);
  expect(made.whotests('-C', 'nowhere', 'coverage')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no-workspace'),
  });
  const { status, stdout } = project().whotests('coverage', '--json');
  expect(status).toBe(2);
  expect(JSON.parse(stdout).error).toMatchObject({
    code: 'no-coverage',
    fix: expect.stringContaining('--cov-context=test'),
  });
});

it('gates on the coverage of a change', () => {
  const made = covered(SHOP);
  made.git('init');
  made.git('add', 'shop', 'tests');
  made.git('commit', '-m', 'start');
  made.replace('shop/cart.py', 'ValueError(price)', 'ValueError("negative")');
  const { status, stdout } = made.whotests('coverage', '--since', 'HEAD', '--fail-under', '100');
  expect(stdout).toContain('shop/cart.py::Cart::add');
  expect(status).toBe(1);
});
