import { execFileSync } from 'node:child_process';
import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

const CONFIGURATION = '[pytest]\npythonpath = .\n';

/** Read from a coverage file, and never run. */
const LIBRARY = {
  'pytest.ini': CONFIGURATION,
  'books.py': `LOAN_DAYS = 21


def fine(days):
    if days > LOAN_DAYS:
        return (days - LOAN_DAYS) * 10
    return 0


def title(text):
    if not text:
        raise ValueError("no title")
    return text.title()


def renew(days):
    return days + LOAN_DAYS
`,
  'tests/test_books.py': `import pytest
from books import fine, title


@pytest.mark.parametrize("days", [1, 21])
def test_no_fine(days):
    assert fine(days) == 0


def test_late():
    assert fine(22) == 10
    assert title("emma") == "Emma"


@pytest.mark.parametrize("text", ["[x](command:workbench.action.quit) <b>$(bug) **100%20** &amp;"])
def test_title(text):
    assert title(text)
`,
};

/** Has no data until the suite runs its tests. */
export const BANK = {
  'pytest.ini': CONFIGURATION,
  'bank.py': `def deposit(balance, amount):
    total = balance + amount
    return total


def is_rich(balance):
    return balance >= 1000


def statement(balance):
    return f"Balance: {balance}"


def fee(amount: int) -> int:
    if amount < 0:
        raise ValueError("negative")
    return amount // 100
`,
  'tests/test_bank.py': `import pytest
from bank import deposit, is_rich, statement


def test_deposit():
    assert deposit(5, 2) == 7


class TestWealth:
    @pytest.mark.parametrize("balance", [1, 5000])
    def test_rich(self, balance):
        assert is_rich(balance) is (balance == 5000)


def test_statement():
    statement(3)


@pytest.mark.skip(reason="not yet")
def test_interest():
    assert deposit(0, 0) == 1
`,
};

/** Jinja comes with the tests' other packages. */
const SITE = {
  'pytest.ini': CONFIGURATION,
  'templates/page.html': `<h1>Hello</h1>
{% if admin %}
  <button>Delete</button>
{% elif banned %}
  <p>Go away</p>
{% endif %}
`,
  'static/plain.html': '<h1>Hello</h1>\n',
  'tests/test_page.py': `from jinja2 import Environment, FileSystemLoader

env = Environment(loader=FileSystemLoader("templates"))


def test_guest():
    assert "Delete" not in env.get_template("page.html").render()


def test_admin():
    assert "Delete" in env.get_template("page.html").render(admin=True)
`,
};

/** The discount has the wrong sign. */
const TILL = {
  'pytest.ini': CONFIGURATION,
  'till.py': `def net(price):
    if price > 100:
        return price + 20
    return price


def total(prices):
    result = 0
    for price in prices:
        result += net(price)
    return result


def label(amount):
    return f"Total: {amount}"
`,
  'tests/test_till.py': `from till import label, total


def test_total():
    assert total([10, 200, 30]) == 220


def test_label():
    text = label(3)
`,
};

/** Its tests pass only in `api`, without the slow one, and with the variables of `.env`. */
const CONFIGURED = {
  '.env': 'GREETING=hello\n',
  'api/conftest.py': '',
  'api/greet.py': Buffer.from(
    '# coding: latin-1\n# Caf\xe9\ndef twice(n):\n    result = n + n\n    return result\n',
    'latin1',
  ),
  'api/tests/test_greet.py': `import os
import pathlib
import time

from greet import twice


def test_twice():
    assert twice(4) == 8
    assert twice(1) == 2


def test_set_up():
    with open(pathlib.Path(__file__).parents[3] / "ran", "a") as file:
        file.write(".")
    assert os.path.basename(os.getcwd()) == "api"
    assert os.environ["GREETING"] == "hello"


def test_slow():
    time.sleep(600)
`,
};

/** Writes the suite's projects, and a workspace that so far holds only a folder without Python. */
export function writeProjects(folder, python) {
  const projects = {
    notes: { 'README.md': '# Notes\n' },
    library: LIBRARY,
    bank: BANK,
    site: SITE,
    till: TILL,
    configured: CONFIGURED,
  };
  for (const [name, files] of Object.entries(projects)) {
    for (const [path, text] of Object.entries(files)) {
      mkdirSync(dirname(join(folder, name, path)), { recursive: true });
      writeFileSync(join(folder, name, path), text);
    }
  }
  recordCoverage(join(folder, 'library'), python, '--cov-context=test', '--cov-branch');
  const workspace = join(folder, 'suite.code-workspace');
  writeFileSync(workspace, JSON.stringify({ folders: [{ path: 'notes' }] }));
  return workspace;
}

export function recordCoverage(cwd, python, ...options) {
  const env = { ...process.env, COVERAGE_CORE: 'ctrace' };
  execFileSync(python, ['-m', 'pytest', '--cov=books', '--cov-report=', ...options], {
    cwd,
    env,
    stdio: 'pipe',
  });
}
