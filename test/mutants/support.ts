import { hashOf } from '../../src/hash.ts';
import { declarationsOf } from '../../src/mutants/declarations.ts';
import { mutantsOf } from '../../src/mutants/mutants.ts';
import { readStructure } from '../../src/python/structure.ts';
import { dedent } from '../support/project.ts';

/** Every mutant of some code, with the text that it replaces and the whole mutated text. */
export function all(code, depth = 'full') {
  const text = dedent(code);
  const source = { path: 'm.py', text, hash: hashOf(text), structure: readStructure(text) };
  const declared = [...declarationsOf(source).mutants].flatMap(([name, mutants]) =>
    mutants.map((mutant) => ({ ...mutant, name })),
  );
  return [...source.structure.definitions.flatMap((each) => mutantsOf(source, each, depth)), ...declared].map(
    (mutant) => ({
      ...mutant,
      original: text.slice(mutant.start, mutant.end),
      mutated: text.slice(0, mutant.start) + mutant.replacement + text.slice(mutant.end),
    }),
  );
}
