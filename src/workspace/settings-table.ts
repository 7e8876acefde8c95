import { parse } from 'smol-toml';
import * as z from 'zod/mini';
import { WhoTestsError } from '../errors.ts';

const texts = z.array(z.string());

/** Each key with its check, and what to tell a user whose value fails it. */
const KEYS: Record<string, [check: z.ZodMiniType, expected: string]> = {
  python: [z.string(), 'a path, such as ".venv/bin/python"'],
  command: [texts, 'a list of words, such as ["uv", "run", "python"]'],
  'pytest-args': [texts, 'a list of words, such as ["-m", "not slow"]'],
  roots: [texts, 'a list of folders'],
  'coverage-files': [texts, 'a list of paths'],
  branch: [z.boolean(), 'true or false'],
  timeout: [z.number().check(z.positive()), 'a number of seconds above 0'],
  workers: [z.int().check(z.positive()), 'a whole number, 1 or more'],
  'sandbox-allow': [
    z.array(z.string().check(z.minLength(1))),
    'a list of paths and addresses, such as ["var/cache", "localhost:6379"]',
  ],
};

/** The checked values of `[tool.whotests]`, under the names that `Settings` has for them. */
export function parseSettings(pyproject: string): object {
  const entries = Object.entries(tableOf(pyproject)).map(([spelled, value]): [string, unknown] => {
    const key = spelled.replace(/_|(?=[A-Z])/g, '-').toLowerCase();
    const [check, expected] = (Object.hasOwn(KEYS, key) && KEYS[key]) || [];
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
