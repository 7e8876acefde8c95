import { expect, onTestFinished } from 'vitest';
import { Workspace } from '../../src/workspace/workspace.ts';
import { project } from './project.ts';

/** A workspace on a project, closed when the test ends. */
export function open({ root }, options = {}) {
  const workspace = Workspace.open(root, options);
  onTestFinished(() => workspace.close());
  return workspace;
}

/** Runs pytest-cov with contexts, as a user would, which leaves `.coverage`. */
export function recordCoverage(made, ...args) {
  const { status, stdout } = made.python(
    '-m',
    'pytest',
    '--cov=.',
    '--cov-context=test',
    '--cov-report=',
    ...args,
  );
  expect(status, stdout).toBe(0);
}

/** A project with its `.coverage`. */
export function covered(files, ...args) {
  const made = project(files);
  recordCoverage(made, ...args);
  return made;
}

export const SHOP = {
  'shop/__init__.py': '',
  'shop/cart.py': `
    def register(cls):
        return cls


    @register
    class Cart:
        def __init__(self):
            self.items = []

        def add(self, price):
            if price < 0:
                raise ValueError(price)
            self.items.append(price)

        def total(self):
            return sum(
                self.items
            )

        def clear(self):
            self.items = []
  `,
  'shop/tax.py': `
    def total(net):
        return net * 2

    def unused(): return 1
  `,
  'tests/test_cart.py': `
    import pytest
    from shop import tax
    from shop.cart import Cart

    @pytest.fixture
    def cart():
        cart = Cart()
        cart.add(2)
        return cart

    def test_everything():
        cart = Cart()
        cart.add(1)
        assert tax.total(cart.total()) == 2

    def test_total(cart):
        assert cart.total() == 2

    class TestAdd:
        @pytest.mark.parametrize("label", ["a|b::c", "50%", "x.y"])
        def test_many(self, cart, label):
            cart.add(len(label))
            assert cart.items == [2, len(label)]
  `,
};
