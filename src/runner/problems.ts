import { constants } from 'node:os';
import { nearest } from '../attribution/similar-names.ts';
import { splitTestId, testFileMatcher, withoutParameters } from '../attribution/test-ids.ts';
import type { Interpreter } from './interpreter.ts';
import type { Exit } from './channel.ts';
import type { Message } from './protocol.ts';
import type { Failure, Problem, RunRequest } from './types.ts';

// The cause and the fix of all that can go wrong with a run.

type Event<Name> = Extract<Message, { event: Name }>;

export function unfit({ python, pytest, executable }: Event<'unfit'>, interpreter: Interpreter): Problem {
  const which = `${executable ?? interpreter.command.join(' ')} (from ${interpreter.origin})`;
  const choose = "or set WHOTESTS_PYTHON to the project's interpreter";
  if (python) {
    const cause = `${which} is Python ${python}; WhoTests needs 3.9 or later.`;
    return { code: 'no-python', cause, fix: `Upgrade it, ${choose}.` };
  }
  const cause = pytest
    ? `${which} has pytest ${pytest}; WhoTests needs 7 or later.`
    : `pytest is not installed for ${which}.`;
  return { code: 'no-pytest', cause, fix: `Install it (pip install -U pytest), ${choose}.` };
}

export function notStarted(exit: Exit, output: string, interpreter: Interpreter): Problem {
  const command = interpreter.command.join(' ');
  const cause = `${command} ${describeExit(exit)} before pytest started. ${lastLines(output)}`.trim();
  const fix = interpreter.custom
    ? 'The command must run Python in a folder that is the project, with the workspace mounted and stdin open.'
    : 'Run `whotests doctor`, and check that `python -m pytest` works there.';
  return { code: 'no-python', cause, fix };
}

export function loadError({ id, conftest, failure }: Event<'loadError'>): Problem {
  const code = conftest ? 'broken-conftest' : 'collection-error';
  const { outside } = failure;
  if (outside)
    return {
      code,
      cause: `${id} could not be loaded. ${outside.cause}`,
      fix: outside.fix,
      test: id,
      failure,
    };
  const missing = /^No module named '([^']+)'/.exec(failure.message)?.[1];
  const fix = missing
    ? `Install ${missing} in the project's environment (the project itself: pip install -e .), or correct the import.`
    : `Correct ${placeOf(failure) ?? id}.`;
  const cause = `${id} could not be loaded: ${summary(failure)}`;
  return { code, cause, fix, test: id, failure };
}

export function djangoSetup({ cause, fix, warning }: Event<'djangoSetup'>): Problem {
  return { code: 'django-setup', cause, fix, ...(warning && { warning }) };
}

export function internalError(failure: Failure, during: string | undefined): Problem {
  const cause = `pytest stopped${during ? ` in ${during}` : ''}: ${summary(failure)}`;
  const place = placeOf(failure);
  const fix =
    failure.outside?.fix ??
    (place ? `Correct ${place}.` : 'A plugin is the likely cause: try `python -m pytest` by itself.');
  return { code: 'pytest-error', cause, fix, test: during, failure };
}

const PYTEST_DJANGO =
  /(unrecognized arguments|Unknown config option):.*(--(ds|dc|reuse-db|create-db|no-?migrations)\b|DJANGO_)/;

export function usageError(message: string): Problem {
  const cause = `pytest refused its arguments or configuration: ${message.trim().slice(0, 600)}`;
  const fix = PYTEST_DJANGO.test(message)
    ? 'That option needs pytest-django: run `pip install pytest-django`.'
    : "Correct the expression, option or setting that it names, or install the option's plugin.";
  return { code: 'usage-error', cause, fix };
}

export function unexplainedStatus(status: number, output: string): Problem {
  if (status === 4) return usageError(lastLines(output.slice(Math.max(output.search(/^.*error:/im), 0)), 8));
  const cause = `pytest ended with status ${status}, and no test's result explains it. ${lastLines(output)}`;
  const fix = 'A plugin, a conftest.py or a warning is the likely cause: try `python -m pytest` by itself.';
  return { code: 'pytest-error', cause: cause.trim(), fix };
}

export function interrupted(message: string, test: string | undefined): Problem {
  const cause = `The run was interrupted${test ? ` in ${test}` : ''}: ${message}`;
  return { code: 'interrupted', cause, fix: 'Remove what interrupts it, and run again.', test };
}

const nameOf = (id: string): string => splitTestId(id).name || id;

export function unknownTest(test: string, known: readonly string[]): Problem {
  const [near] = nearest(nameOf(test), new Set(known.map(withoutParameters)), nameOf, 1);
  const { path } = splitTestId(test);
  const isSource = path.endsWith('.py') && !testFileMatcher([], known)(path);
  const otherwise = isSource
    ? 'For the tests that run source code, give it as `covering`; else list the tests to see their ids.'
    : 'List the tests to see their ids.';
  const fix = near ? `Did you mean ${near}?` : otherwise;
  return { code: 'unknown-test', cause: `There is no test ${test}.`, fix, test };
}

export function widened(test: string): Problem {
  const cause = `${test} does not exist, so every case of its function ran.`;
  return { code: 'unknown-test', cause, fix: 'List the tests to see their ids.', test, warning: true };
}

export function noTests({ directory, keyword, marker, shard }: RunRequest, deselected: number): Problem {
  if (deselected === 0) {
    const fix = "Name test files test_*.py and functions test_*, or check pytest's testpaths.";
    return { code: 'no-tests', cause: `pytest found no tests in ${directory}.`, fix };
  }
  const filters = [keyword && `keyword "${keyword}"`, marker && `marker "${marker}"`].filter(Boolean);
  if (shard && filters.length === 0) {
    const cause = `Shard ${shard.index} of ${shard.count} has no tests.`;
    return { code: 'no-tests', cause, fix: 'Use fewer shards.', warning: true };
  }
  const by = filters.join(' and ') || "the project's pytest configuration";
  const cause = `No test is left: ${deselected} deselected by ${by}.`;
  return { code: 'no-tests', cause, fix: 'Widen the keyword or the marker expression.' };
}

export const oneProcess = (why: string): Problem => ({
  code: 'no-xdist',
  cause: `The tests ran in one process, because ${why}.`,
  fix: 'pytest-xdist may be able to divide them: pip install pytest-xdist.',
  warning: true,
});

export const failsOnlyInParallel = ([test, ...more]: readonly string[]): Problem => ({
  code: 'fails-in-parallel',
  cause: `${test}${more.length > 0 ? ` and ${more.length} more` : ''} failed with several workers, and passed in one process.`,
  fix: 'Look for a file, port or database that it shares with another file of tests, or for flakiness.',
  warning: true,
  test,
});

export const adapterOff = (cause: string): Problem => ({
  code: 'adapter-off',
  cause,
  fix: '',
  warning: true,
});

export const COV_OFF: Problem = {
  code: 'not-recorded',
  cause: "pytest-cov was off for this run: it needs Python's one trace function, and so did the recording.",
  fix: 'To have both, use Python 3.12 or later.',
  warning: true,
};

export function flood(test: string | undefined, bytes: number, stopped: boolean): Problem {
  const size = `${test ?? 'The run'} printed ${Math.round(bytes / 2 ** 20)} MB`;
  const cause = stopped
    ? `${size} without ending, and was stopped.`
    : `${size}; only the two ends were kept.`;
  return { code: 'output-flood', cause, fix: 'Make it print less.', test, warning: !stopped };
}

export function timeout(test: string | undefined, failure: Failure): Problem {
  const cause = `${test ?? 'pytest'} ${failure.message}${standing(failure)}.`;
  const fix = test
    ? 'Remove the endless loop or wait, or raise the timeout.'
    : 'End any thread, hook or exit handler that is still waiting, or raise the timeout.';
  return { code: 'timeout', cause, fix, test, failure };
}

export function crash(test: string | undefined, failure: Failure): Problem {
  const cause = `${test ?? 'pytest'} ${failure.message}${standing(failure)}.`;
  const fix = failure.message.includes('SIGKILL')
    ? 'Check whether it ran out of memory.'
    : 'Look for os._exit or native code there, or run that code in a subprocess.';
  return { code: 'crash', cause, fix, test, failure };
}

/** From the supervisor, a negative status is a signal. */
export function exitOf(status: number): Exit {
  if (status >= 0) return { code: status };
  const name = Object.entries(constants.signals).find(([, number]) => number === -status)?.[0];
  return { signal: name ?? `signal ${-status}` };
}

/** Windows has no signals: there, a crash is an exit code from 0xC0000000 up. */
export function howItEnded({ code = 0, signal }: Exit): string {
  const fault = signal ?? (code >>> 28 === 0xc && `0x${(code >>> 0).toString(16).toUpperCase()}`);
  return fault ? `crashed Python (${fault})` : `ended Python with exit code ${code}`;
}

function describeExit({ code, signal, error }: Exit): string {
  if (error) return `could not be run (${error})`;
  return signal ? `was killed by ${signal}` : `exited with code ${code}`;
}

function standing(failure: Failure): string {
  const frame = failure.frames.findLast(({ user }) => user);
  return frame ? `, at ${frame.path}:${frame.line} in ${frame.function}` : '';
}

function placeOf({ frames }: Failure): string | undefined {
  const frame = frames.findLast(({ user }) => user);
  return frame && `${frame.path}:${frame.line}`;
}

function summary({ type, message }: Failure): string {
  return `${type}: ${message.split('\n', 1)[0]!.slice(0, 300)}`;
}

function lastLines(output: string, count = 4): string {
  const lines = output.split('\n').map((line) => line.trim());
  return lines.filter(Boolean).slice(-count).join('\n').slice(-600);
}
