import { WhoTestsError } from '../errors.ts';

const SHOWN = 6;

const SOURCE_FORMS =
  'Give a path from the workspace root, such as pkg/mod.py::Class::method or pkg/mod.py:15.';

export function unknown(
  input: string,
  what: string,
  suggestions: readonly string[],
  forms = SOURCE_FORMS,
): WhoTestsError {
  return new WhoTestsError(
    'unknown-element',
    `There is no ${what} "${input.slice(0, 200)}".`,
    suggestions.length > 0 ? `Nearest: ${suggestions.join(', ')}` : forms,
  );
}

export function ambiguous(input: string, elements: readonly { id: string }[]): WhoTestsError {
  const candidates = elements.map(({ id }) => id);
  const rest = candidates.length > SHOWN ? `, and ${candidates.length - SHOWN} more` : '';
  return new WhoTestsError(
    'ambiguous-element',
    `"${input}" names ${candidates.length} elements.`,
    `Choose one: ${candidates.slice(0, SHOWN).join(', ')}${rest}`,
  );
}
