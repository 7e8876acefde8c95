import { ambiguous, unknown } from './element-errors.ts';
import { nearest } from './similar-names.ts';
import type { Confine } from './source-elements.ts';
import { isUnder, splitTestId, withoutParameters } from './test-ids.ts';

const TEST_FORMS =
  'Give a node id such as tests/test_x.py::test_y; list_tests or `whotests list` names them.';

export interface TestElement {
  /** The spelling that replies use. */
  readonly id: string;
  readonly tests: readonly string[];
}

/** Finds the tests that a user means: a node id or any prefix of one, dotted, absolute, or a unique name. */
export function resolveTestElement(input: string, tests: readonly string[], confine: Confine): TestElement {
  const text = input.trim();
  // Parameter ids are the user's text: their backslashes and dots stay as they are.
  const bracket = text.indexOf('[', Math.max(0, text.indexOf('::')));
  const isBracketedPath = !text.includes('::') && (text.endsWith('.py') || text.endsWith('/'));
  const parameters = bracket < 0 || isBracketedPath ? '' : text.slice(bracket);
  const [place = '', ...members] = text.slice(0, text.length - parameters.length).split('::');
  const path = confine(place);

  const asGiven = [path, ...members].join('::') + parameters;
  const undotted = [path, ...members.flatMap((member) => member.split('.'))].join('::') + parameters;
  for (const id of new Set([asGiven, undotted])) {
    const found = tests.filter((test) => isUnder(test, id));
    if (found.length > 0) return { id: id || './', tests: found };
  }

  const words = wordsOf([path, ...members].join('::'));
  const prefixes = new Set(
    [...new Set(tests.map(withoutParameters))].flatMap((id) => prefixEndingIn(id, words) ?? []),
  );
  const candidates = [...prefixes]
    .map((prefix) => ({
      id: prefix + parameters,
      tests: tests.filter((test) => isUnder(test, prefix + parameters)),
    }))
    .filter((candidate) => candidate.tests.length > 0);
  if (candidates.length === 1) return candidates[0]!;
  if (candidates.length > 1) throw ambiguous(input, candidates);

  const started = tests.filter((test) => test.startsWith(asGiven));
  if (started.length > 0) return { id: asGiven, tests: started };
  throw unknown(input, 'recorded test', similarTests(asGiven, tests), TEST_FORMS);
}

/** Splits an id into words, so that `tests/test_a.py::TestX::test_y` equals `tests.test_a.TestX.test_y`. */
function wordsOf(id: string): string[] {
  return id.replace(/\.py(?=::|$)/, '').split(/::|[./]/);
}

/** The start of `id` that ends in these words. */
function prefixEndingIn(id: string, words: readonly string[]): string | undefined {
  if (!id.includes(words.at(-1)!)) return undefined;
  const wanted = `\0${words.join('\0')}`;
  return [...id.matchAll(/::|\/|$/g)]
    .map(({ index }) => id.slice(0, index))
    .findLast((prefix) => `\0${wordsOf(prefix).join('\0')}`.endsWith(wanted));
}

function similarTests(id: string, tests: readonly string[]): string[] {
  const cases = tests.filter((test) => isUnder(test, withoutParameters(id)));
  if (cases.length > 0) return [withoutParameters(id), ...nearest(id, cases, (each) => each, 2)];
  const { path, name } = splitTestId(id);
  const inFile = tests.filter((test) => isUnder(test, path));
  if (!name && /\/|\.py$/.test(path)) {
    return nearest(path, new Set(tests.map((test) => splitTestId(test).path)), (each) => each);
  }
  const functions = new Set((inFile.length > 0 ? inFile : tests).map(withoutParameters));
  return nearest(wordsOf(withoutParameters(id)).at(-1)!, functions, (each) => wordsOf(each).at(-1)!);
}
