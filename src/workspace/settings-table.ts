import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { WhoTestsError } from '../errors.ts';

const texts = z.array(z.string());

interface Key {
  /** For docs/reference.md. */
  readonly description: string;
  readonly check: z.ZodMiniType;
  /** What to tell a user whose value fails the check. */
  readonly expected: string;
}

export const KEYS: Readonly<Record<string, Key>> = {
  python: {
    description: "An interpreter, or a virtual environment's folder",
    check: z.string(),
    expected: 'a path, such as ".venv/bin/python"',
  },
  command: {
    description: 'What starts Python',
    check: texts,
    expected: 'a list of words, such as ["uv", "run", "python"]',
  },
  'pytest-args': {
    description: 'More arguments for pytest',
    check: texts,
    expected: 'a list of words, such as ["-m", "not slow"]',
  },
  roots: { description: 'Where pytest starts', check: texts, expected: 'a list of folders' },
  'coverage-files': { description: 'Coverage files to read', check: texts, expected: 'a list of paths' },
  branch: {
    description: 'Also record branches (default: false)',
    check: z.boolean(),
    expected: 'true or false',
  },
  timeout: {
    description: 'The limit for one test (default: 300)',
    check: z.number().check(z.positive()),
    expected: 'a number of seconds above 0',
  },
  workers: {
    description: 'Processes that run tests, and mutants at once',
    check: z.int().check(z.positive()),
    expected: 'a whole number, 1 or more',
  },
  'sandbox-allow': {
    description: 'What the sandbox also allows',
    check: z.array(z.string().check(z.minLength(1))),
    expected: 'a list of paths and addresses, such as ["var/cache", "localhost:6379"]',
  },
};

/** The checked values of `[tool.whotests]`, under the names that `Settings` has for them. */
export function parseSettings(pyproject: string): object {
  const entries = Object.entries(tableOf(pyproject)).map(([spelled, value]): [string, unknown] => {
    const key = spelled.replace(/_|(?=[A-Z])/g, '-').toLowerCase();
    const { check, expected } = (Object.hasOwn(KEYS, key) && KEYS[key]) || {};
    if (!check)
      throw bad(
        `[tool.whotests] has no setting "${spelled}"`,
        `Use one of: ${Object.keys(KEYS).join(', ')}.`,
      );
    if (!check.safeParse(value).success)
      throw bad(`[tool.whotests] ${spelled} has a wrong value`, `Make it ${expected}.`);
    return [key.replace(/-(.)/g, (_, letter: string) => letter.toUpperCase()), value];
  });
  return Object.fromEntries(entries);
}

function tableOf(pyproject: string): object {
  try {
    const { tool } = parse(pyproject) as { tool?: { whotests?: object } };
    return tool?.whotests ?? {};
  } catch (error) {
    const { message, line } = error as Error & { line?: number };
    throw bad(`${message.split('\n')[0]} (line ${line})`, 'Correct the file.');
  }
}

function bad(cause: string, fix: string): WhoTestsError {
  return new WhoTestsError('bad-settings', `pyproject.toml: ${cause}.`, fix);
}
