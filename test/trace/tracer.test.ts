import { expect, it } from 'vitest';
import { divergences } from '../../src/trace/align.ts';
import { Executions } from '../../src/trace/executions.ts';
import { variablesAt } from '../../src/trace/trace.ts';
import { recordTrace, withTracer } from '../../src/trace/tracer.ts';
import { show } from '../../src/trace/values.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';
import { AWKWARD, CART } from './projects.ts';

const workspaceOf = (p) => open(p, { settings: { python: PYTHON } });
const shown = (values) => [...values].map(([name, value]) => `${name}=${show(value, 200)}`).join(' ');

it('lists the steps of a test, on the saved code and on code swapped in memory', async () => {
  const p = project(CART);
  const test = 'tests/test_cart.py::test_total[30]';
  const texts = new Map([['shop/cart.py', p.read('shop/cart.py').replace('amount * RATE', 'amount + RATE')]]);
  const [saved, swapped] = await withTracer(workspaceOf(p), [test], {}, async (tracer) => [
    await tracer.trace(test),
    await tracer.trace(test, { texts }),
  ]);
  const { steps } = saved.frames.find(({ name }) => name === 'discount');
  expect(
    steps.map(({ kind, line, changes, value }) => `${kind} ${line} ${value?.text ?? shown(changes)}`),
  ).toEqual(['call 13 amount=30', 'line 14 ', 'line 15 ', 'return 15 3.0']);
  expect(steps[0].caller.line).toBe(32);
  expect([saved.status, swapped.status]).toEqual(['passed', 'failed']);
  const [first] = divergences(new Executions(saved), new Executions(swapped));
  expect([first.right.statement.text, first.values.map(({ text }) => text)]).toEqual([
    'return amount + RATE',
    ['3.0', '30.1'],
  ]);
});

it('answers for a test that loops or waits for ever', async () => {
  const workspace = workspaceOf(project({ ...CART, ...AWKWARD }));
  const looping = await recordTrace(workspace, 'tests/test_cart.py::test_spin', { seconds: 1, steps: 50 });
  expect(looping.status).toBe('stopped');
  const last = looping.steps.at(-1);
  expect([last.kind, last.frame.name]).toEqual(['stopped', 'spin']);
  expect(Number(variablesAt(last).get('n').text)).toBeLessThan(-100);
  const waiting = await recordTrace(workspace, 'test_lib.py::test_waits', { seconds: 1 });
  expect([waiting.status, shown(variablesAt(waiting.steps.at(-1)))]).toEqual(['stopped', 'ticket=17']);
});

it('words each kind of value by what matters in it', async () => {
  const values = {
    'Decimal("1.50")': "Decimal('1.50')",
    'datetime(2024, 1, 2, 3, 4, tzinfo=timezone.utc)': 'datetime(2024-01-02 03:04:00 UTC)',
    'date(2024, 1, 2)': 'date(2024-01-02)',
    'timedelta(hours=1)': 'timedelta(1:00:00)',
    'Size.BIG': 'Size.BIG',
    'UUID(int=1)': "UUID('00000000-0000-0000-0000-000000000001')",
    'PurePosixPath("a/b")': "Path('a/b')",
    'Fraction(1, 3)': 'Fraction(1, 3)',
    'Pair(1, -0.0)': 'Pair(left=1, right=-0.0)',
    '(1,)': '(1,)',
    'set()': 'set()',
    'deque([b"a", {2}])': "deque[b'a', {2}]",
    'OrderedDict({(1, "a"): None})': "OrderedDict{(1, 'a'): None}",
    '{"a": 1}.items()': "dict_items[('a', 1)]",
    'list(range(1000))': expect.stringMatching(/^\[0, 1, 2, .* 20, \+979\]$/),
    '"ab" * 5000': expect.stringMatching(/^'abab.*….*ab' \(10000 long\)$/),
    '10 ** 5000': '<int of 16610 bits>',
    'KeyError("k")': "KeyError('k')",
    'Mock(name="mailer")': "Mock(name='mailer', call_count=0)",
    'SimpleNamespace(token="select", api_token="x", url="postgres://ann:pw@db/shop")':
      "SimpleNamespace(token='select', api_token=***, url='postgres://ann:***@db/shop')",
    'os.environ': '<_Environ>',
    '(x for x in "a")': '<generator <genexpr>>',
    loop: '[[[[1 item]]]]',
  };
  const p = project({
    'test_values.py': `
      import os
      from collections import OrderedDict, deque, namedtuple
      from datetime import date, datetime, timedelta, timezone
      from decimal import Decimal
      from enum import IntEnum
      from fractions import Fraction
      from pathlib import PurePosixPath
      from types import SimpleNamespace
      from unittest.mock import Mock
      from uuid import UUID

      Size, Pair, loop = IntEnum("Size", "BIG"), namedtuple("Pair", "left right"), []
      loop.append(loop)

      def keep(value): pass

      def test_values():
          for value in [${Object.keys(values).join(', ')}]:
              keep(value)
    `,
  });
  const { frames } = await recordTrace(workspaceOf(p), 'test_values.py::test_values');
  const kept = frames
    .filter(({ name }) => name === 'keep')
    .map(({ steps }) => show(steps[0].changes.get('value'), 200));
  expect(kept).toEqual(Object.values(values));
});
