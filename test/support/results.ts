import { emptyRun } from '../../src/history/run.ts';

/** A test's result as the runner gives it. */
export function result(id, outcome = 'passed', more = {}) {
  const { seconds = 0.01, ...rest } = more;
  const location = { path: id.split('::')[0], line: 1 };
  return { id, outcome, durations: { setup: 0, run: seconds, teardown: 0 }, location, ...rest };
}

export function failure(type, message, path, line, more = {}) {
  const frames = [{ path, line, function: 'f', source: 'assert x == y', user: true }];
  return { phase: 'run', type, message, frames, locals: {}, ...more };
}

/** A finished run on the code called `code`. */
export function run(results, { code = 'a', inputs = {}, ...more } = {}) {
  const conditions = { code, inputs, recorded: 'lines' };
  return { ...emptyRun(), ending: 'finished', selected: results.length, results, conditions, ...more };
}
