import type { Edit, Observation, Place } from './protocol.ts';

/** A line that passed in two runs of the original, and that was not seen to hold for the mutant. */
export interface Candidate {
  readonly edit: Edit;
  /** The cases of the test function that were observed. */
  readonly tests: readonly string[];
  readonly rank: number;
  /** It may rest on the order of a set, which differs between interpreters. */
  readonly mayVary: boolean;
}

/** A text with several words, a list of several items, or an item by its position. */
const ORDERED = /["'][^"']*[ ,][^"']*["']|== [[(].*,|\[\d+\]/;
const NUMBER = /(==|-|\+) .*\d/;
const COUNT = /status_code ==|call_count ==|^assert len\(/;

const placeIn = ({ places }: Observation, { line, replaces, indent }: Place): Place | undefined =>
  places.find((each) => each.line === line && each.replaces === replaces && each.indent === indent);

/** What two runs of one test function have in common. */
export function common(one: Observation, other: Observation): Observation {
  const places = one.places.map((place) => {
    const facts = placeIn(other, place)?.facts ?? {};
    return {
      ...place,
      facts: Object.fromEntries(Object.entries(place.facts).filter(([text]) => text in facts)),
    };
  });
  return { ...one, places };
}

/** The best first. `mutated` is the mutant's file. */
export function candidatesOf(original: Observation, mutant: Observation, mutated: string): Candidate[] {
  const { path, tests, readClock, usedSets } = original;
  // An age or a duration is the same all day, so running the test again does not show that it will change.
  const isTimed = readClock.includes(mutated) || readClock.includes(path);
  const found = new Map<string, Candidate>();
  for (const place of original.places) {
    const held = placeIn(mutant, place)?.facts;
    for (const [text, rank] of held ? Object.entries(place.facts) : []) {
      if (text in held! || found.has(text) || (isTimed && NUMBER.test(text) && !COUNT.test(text))) continue;
      const edit = { path, line: place.line, replaces: place.replaces, text: place.indent + text };
      found.set(text, {
        edit,
        tests,
        rank: rank + text.length / 25,
        mayVary: usedSets && ORDERED.test(text),
      });
    }
  }
  return [...found.values()].sort((a, b) => a.rank - b.rank);
}

export function holdsIn(observation: Observation, { line, replaces, text }: Edit): boolean {
  return observation.places.some(
    (place) => place.line === line && place.replaces === replaces && text.trimStart() in place.facts,
  );
}

/** Whether anything that was seen differs, even if no line could assert it. */
export function differs(one: Observation, other: Observation): boolean {
  const texts = ({ places }: Observation): string =>
    JSON.stringify(places.map(({ facts }) => Object.keys(facts).sort()));
  return texts(one) !== texts(other);
}
