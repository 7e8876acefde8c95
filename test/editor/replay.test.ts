import { expect, test } from 'vitest';
import { replay } from '../../src/editor/engine/replay.ts';
import { ReplaySession } from '../../src/editor/trace/replay-session.ts';
import { shownValues, stepped } from '../../src/editor/trace/shown-values.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

const FILES = {
  'app.py': `
    def rows(table):
        for row in table:
            yield row

    def total(table):
        result = 0
        for row in rows(table):
            for cell in row["cells"]:
                result += cell
        return result
  `,
  'test_app.py': `
    from app import total

    def test_total():
        table = [{"cells": [1, 2]}, {"cells": [30]}]
        assert total(table) == 34

    def test_passing():
        found = total([{"cells": [4, 5]}])
        assert found == 9

    def test_crash():
        total([{}])
  `,
};

const replayOf = (name) =>
  replay(open(project(FILES), { settings: { python: PYTHON } }), { test: `test_app.py::${name}` }, {});

function sessionOf(recorded) {
  const messages = [];
  const session = new ReplaySession(
    recorded,
    { absolute: (path) => `/${path}`, relative: (path) => path.slice(1) },
    (message) => messages.push(message),
  );
  const ask = (command, given) => {
    session.handle({ seq: 1, command, arguments: given });
    return messages.findLast(({ type }) => type === 'response');
  };
  const stack = () =>
    ask('stackTrace')
      .body.stackFrames.map(({ name, line }) => `${name}:${line}`)
      .join(' ');
  const value = (expression, frameId) => ask('evaluate', { expression, frameId }).body?.result;
  return {
    ask,
    stack,
    value,
    move: (command) => (ask(command), stack()),
    stopped: () => messages.findLast(({ event }) => event === 'stopped').body,
  };
}

test('a replay opens at the failure, and goes back to a breakpoint', async () => {
  const { ask, move, stack, value, stopped } = sessionOf(await replayOf('test_total'));
  const { breakpoints } = ask('setBreakpoints', {
    source: { path: '/app.py' },
    breakpoints: [{ line: 9 }, { line: 4 }],
  }).body;
  expect(breakpoints.map(({ verified }) => verified)).toEqual([true, false]);
  ask('configurationDone');
  expect([stack(), stopped()]).toEqual([
    'test_total:5',
    expect.objectContaining({ reason: 'exception', text: 'assert 33 == 34' }),
  ]);
  expect(move('stepBack')).toBe('total:10 test_total:5');
  expect([move('reverseContinue'), value('cell'), value('result'), stopped().reason]).toEqual([
    'total:9 test_total:5',
    '30',
    '3',
    'breakpoint',
  ]);
  expect([move('reverseContinue'), value('row["cells"][1]'), value('table[1]', 2)]).toEqual([
    'total:9 test_total:5',
    '2',
    "{'cells': [30]}",
  ]);
  expect(ask('evaluate', { expression: 'table.clear()' }).success).toBe(false);
  ask('setBreakpoints', { source: { path: '/app.py' }, breakpoints: [] });
  expect([move('reverseContinue'), stopped().description]).toEqual(['test_total:4', 'Start of the trace']);
  expect([move('continue'), stopped().reason]).toEqual(['test_total:5', 'exception']);
});

test('steps go over, into and out of calls and generators', async () => {
  const { ask, move, stack } = sessionOf(await replayOf('test_passing'));
  expect(stack()).toBe('test_passing:8');
  expect(['stepIn', 'next', 'stepIn', 'stepOut', 'stepOut'].map(move)).toEqual([
    'total:6 test_passing:8',
    'total:7 test_passing:8',
    'rows:2 total:7 test_passing:8',
    'total:8 test_passing:8',
    'test_passing:9',
  ]);
  const [{ variablesReference }] = ask('scopes', { frameId: 1 }).body.scopes;
  expect(ask('variables', { variablesReference }).body.variables).toContainEqual({
    name: 'found',
    value: '9',
    type: 'int',
    variablesReference: 0,
  });
});

test('an exception opens where it was raised', async () => {
  const { ask, stack, stopped } = sessionOf(await replayOf('test_crash'));
  ask('configurationDone');
  expect([stack(), stopped().text]).toEqual(['total:8 test_crash:12', "KeyError: 'cells'"]);
});

test('each loop shows one pass, and an inner loop those of the pass that is shown', async () => {
  const { stops } = await replayOf('test_total');
  const view = (choices) => {
    const { lines, repeats } = shownValues(stops, choices);
    const passes = repeats.filter(({ functionLine }) => functionLine === 5);
    return {
      passes,
      sum: lines.find(({ path, line }) => path === 'app.py' && line === 9).text,
      repeats,
      lines,
    };
  };
  const last = view(new Map());
  expect([last.sum, last.passes.map(({ line, shown, count }) => [line, shown, count])]).toEqual([
    'result=33',
    [[7, 1, 2]],
  ]);
  expect(last.lines.filter(({ isFailure }) => isFailure)).toEqual([
    { path: 'test_app.py', line: 5, text: 'assert 33 == 34', isFailure: true },
  ]);
  const choices = stepped(new Map(), last.repeats, last.passes[0], -1);
  const first = view(choices);
  expect([first.sum, first.passes.length]).toEqual(['result=3', 2]);
  expect(view(stepped(choices, first.repeats, first.passes[1], 1)).sum).toBe('result=1');
});
