import { getOrMake, grouped } from '../grouped.ts';
import type { Definition, Structure } from './structure-types.ts';

const indexes = new WeakMap<Structure, Map<string, Definition[]>>();

/** A file's definitions by name, in source order. Searching the list for each would take quadratic time. */
export function definitionsByName(structure: Structure): ReadonlyMap<string, readonly Definition[]> {
  return getOrMake(indexes, structure, () => grouped(structure.definitions, ({ name }) => [name]));
}

/** The definitions that hold a line, the outermost first. */
export function definitionsAround({ definitions }: Structure, line: number): Definition[] {
  return definitions.filter(({ firstLine, lastLine }) => firstLine <= line && line <= lastLine);
}
