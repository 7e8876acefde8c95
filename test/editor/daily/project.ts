import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const FILES = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'prices.py': `import math


def net(gross):
    return gross - 10


def rounded(price):
    if price < 0:
        return 0
    return math.floor(price)


def unused(price):
    return price * 3
`,
  'orders.py': `import prices


def total(items):
    return sum(prices.net(item) for item in items)


def label(count):
    if count == 1:
        return "item"
    return "items"
`,
  'tests/gate.py': `import os
import time


def wait():
    """Holds a run for as long as the walk wants to cancel it."""
    gate = os.path.join(os.path.dirname(os.getcwd()), "gate")
    while os.path.exists(gate):
        open(gate + ".reached", "w").close()
        time.sleep(0.05)


class Labels:
    def test_label(self):
        from orders import label

        assert label(self.count) == self.word
`,
  'tests/test_prices.py': `import pytest
from gate import wait
from prices import net, rounded


def test_net():
    wait()
    assert net(30) == 20


@pytest.mark.parametrize("price, whole", [(-1, 0), (2.5, 2)])
def test_rounded(price, whole):
    assert rounded(price) == whole
`,
  'tests/test_orders.py': `import orders
from gate import Labels


def test_total():
    assert orders.total([20, 30]) == 30


class TestOne(Labels):
    count, word = 1, "item"
`,
};

/** Each edit exchanges one text for the other, whichever the file holds. */
export const EDITS = [
  ['prices.py', 'gross - 10', 'gross - 11'],
  ['prices.py', 'price < 0', 'price < -5'],
  ['prices.py', 'math.floor', 'math.ceil'],
  ['prices.py', 'price * 3', 'price * 4'],
  ['prices.py', '\n\ndef net', '\n\n# Tax is\n# flat.\ndef net'],
  ['orders.py', 'count == 1', 'count == 2'],
  ['orders.py', 'return sum(', 'return 0 + sum('],
  ['tests/test_prices.py', '(2.5, 2)', '(3.5, 3)'],
];

export const IMPORTS = [
  ['prices.py', 'import math\n', 'import math, absent\n'],
  ['orders.py', 'import prices\n', 'import prices as\n'],
  ['tests/test_prices.py', 'import pytest\n', 'import pytest, absent\n'],
];

export const NAMES = [
  ['tests/test_prices.py', 'def test_net(', 'def test_gross('],
  ['tests/gate.py', 'def test_label(', 'def test_word('],
  ['orders.py', 'def total(', 'def amount('],
];

/** One of these exists at a time. */
export const MOVING_FILE = ['tests/test_orders.py', 'tests/test_sales.py'];

export function writeProject(folder) {
  for (const [path, text] of Object.entries(FILES)) {
    mkdirSync(dirname(join(folder, 'day', path)), { recursive: true });
    writeFileSync(join(folder, 'day', path), text);
  }
  return join(folder, 'day');
}
