import { execFile } from 'node:child_process';
import { onTestFinished } from 'vitest';
import { Workspace } from '../../src/workspace/workspace.ts';
import { CLI, dedent, project } from '../support/project.ts';

/** A small repository in which `tax.py` has no tests, and `cart.py` has tests for a part. */
export const SHOP = {
  'pyproject.toml': '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
  'README.md': '# Shop\n',
  'docs/conf.py': 'def setup(app):\n    return app\n',
  'src/shop/__init__.py': '',
  'src/shop/cart.py': `
    class Cart:
        def __init__(self):
            self.prices = []

        def add(self, price):
            self.prices.append(_checked(price))

        @property
        def total(self):
            return sum(self.prices)

        def clear(self):
            self.prices = []


    def _checked(price):
        """Unlike clear(), this can raise."""
        if price < 0:
            raise ValueError(price)
        return price
  `,
  'src/shop/tax.py': `
    def rate(amount: int) -> int:
        if amount < 0:
            raise ValueError("negative")
        if amount > 100:
            return 20
        if amount > 10:
            return 10
        return 0
  `,
  'tests/test_cart.py': `
    from shop.cart import Cart


    def test_total():
        cart = Cart()
        cart.add(2)
        assert cart.total == 2
  `,
};

export const TAX_TESTS = dedent(`
  from shop.tax import rate


  def test_rate():
      assert rate(50) == 10
`);

/** The workspace that a request comes from; by default an empty one. */
export function workspaceOf({ root } = project()) {
  const workspace = Workspace.open(root);
  onTestFinished(() => workspace.close());
  return workspace;
}

/** The error that a promise ends in. */
export function failureOf(promise) {
  return promise.then(
    (value) => Promise.reject(new Error(`It succeeded: ${JSON.stringify(value)}`)),
    ({ code, message, fix }) => ({ code, text: `${message} ${fix}` }),
  );
}

/** The built command, without blocking the stand-in that runs in this process. */
export function whotests({ root, env }, args, input = '') {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, [CLI, ...args], { cwd: root, env }, (_, stdout, stderr) =>
      resolve({ status: child.exitCode, stdout, stderr }),
    );
    child.stdin.end(input);
  });
}
