import { expect, it } from 'vitest';
import { project } from '../support/project.ts';
import { expectClean, generateIn, pytestOn } from './support.ts';

const LEDGER = `
  import collections, dataclasses, datetime, decimal, enum, io, re

  class Side(enum.Enum):
      DEBIT = 1

  Pair = collections.namedtuple("Pair", "low high")

  @dataclasses.dataclass
  class Entry:
      amount: int
      side: Side = Side.DEBIT

  class Book:
      """
      >>> book = Book({"cash": 3})
      >>> book.post("cash", amount=4)
      >>> book.balance("cash")
      7
      >>> summary(book)
      ['cash']
      """
      def __init__(self, opening):
          self._sums = dict(opening)
      def post(self, name, amount):
          self._sums[name] += amount
      def balance(self, name):
          return self._sums[name]

  def summary(book):
      return sorted(book._sums)
  def entry():
      return Entry(5)
  def pair():
      return Pair(1, 2)
  def shares():
      return {"a": 1 / 3, "b": 2 / 3}
  def price():
      return decimal.Decimal("1.50")
  def due():
      return datetime.date(2020, 2, 29)
  def recent():
      return collections.deque([1, 2])
  def span():
      return range(3)
  def number():
      return re.search(r"\\d+", "no. 42")
  def rows():
      return list(range(500))
  def page():
      return "total " * 400
  def buffer():
      return io.StringIO("text")
  def first_line(stream):
      return stream.readline().strip()
  def label(account):
      return f"{account.owner}: {account.number}"
  def the_names_of_all_the_accounts_that_are_kept_in_the_general_ledger():
      return ["accounts receivable", "accounts payable", "retained earnings", "cost of goods sold", "depreciation"]
  def the_notice_that_is_printed_at_the_foot_of_every_statement():
      return "Errors and omissions excepted, within thirty days."
`;

it('spells each kind of result as a person would, in lines that fit', async () => {
  const made = project({ 'verdictStore.py': LEDGER });
  const generated = await generateIn(made, { filePath: 'verdictStore.py', includeEdgeCases: false });
  const { testCode } = generated;
  for (const expected of [
    'entry() == Entry(amount=5)',
    'pair() == Pair(low=1, high=2)',
    'shares() == pytest.approx({"a": 0.333',
    'price() == Decimal("1.50")',
    'due() == date(2020, 2, 29)',
    'recent() == deque([1, 2])',
    '.group() == "42"',
    ') == 500',
    '.startswith("total total',
    '.getvalue() == "text"',
    'book.post("cash", amount=4)',
    '== [\n        "accounts receivable",\n',
  ])
    expect.soft(testCode).toContain(expected);
  expect(testCode).toMatch(/first_line\((io\.)?StringIO\(/);
  expect(testCode).toMatch(/SimpleNamespace\(owner=/);
  expect(pytestOn(made, generated).status).toBe(0);
  expectClean(generated);
});
