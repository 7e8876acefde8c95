import { beforeAll, expect, test } from 'vitest';
import { loadParser } from '../../src/python/parser.ts';
import { hintsIn } from '../../src/verify/hints.ts';

beforeAll(loadParser);

test.each([
  ['f(1)', 'no-assertion'],
  ['assert f(1) == 2', undefined],
  ['with pytest.raises(E): f()', undefined],
  ['self.assertEqual(f(), 1)', undefined],
  ['helper(f())', undefined],
  ['f(); assert True', 'always-true'],
  ['assert (f() == 1, "why")', 'always-true'],
  ['assert f() or True', 'always-true'],
  ['x = f(); assert len(x) >= 0', 'always-true'],
  ['x = f(); assert x == x', 'always-true'],
  ['x = f(); self.assertEqual(x, x)', 'always-true'],
  ['x = f(); assert x == x; assert x != f(2)', undefined],
  ['assert f() == f()', undefined],
  ['m = Mock(return_value=3); assert m() == 3', 'own-mock'],
  [
    'm = mock.MagicMock(); m.get.return_value = 1; r = m.get(); assert r == 1; m.get.assert_called()',
    'own-mock',
  ],
  ['with patch("shop.total", return_value=3): assert shop.total() == 3', 'own-mock'],
  ['with patch("shop.rate", return_value=3): assert shop.total() == 3', undefined],
  ['m = Mock(); f(m); m.send.assert_called_once()', undefined],
  ['m = Mock(); shop.mailer = m; f(); assert m.called', undefined],
  ['m = Mock(); assert f() == m.value', undefined],
])('%s', (body, kind) => {
  const hints = hintsIn(
    't.py',
    `def helper(x):\n    assert x\nclass TestA:\n    def test_a(self):\n        ${body}\n`,
  );
  expect(hints.map((hint) => [hint.test, hint.kind])).toEqual(kind ? [['t.py::TestA::test_a', kind]] : []);
});
