import type { Node, Parser, Tree } from 'web-tree-sitter';
import { assetPath } from '../assets.ts';
import { millisecondsFor, tooComplex, withinTime } from './time-limit.ts';

/** A text this short is always quick, so it skips the time limit, which has to start a thread. */
const SMALL_TEXT = 10_000;

let parser: Parser | undefined;
let loading: Promise<void> | undefined;

/** Must have finished once before anything is parsed. */
export function loadParser(): Promise<void> {
  return (loading ??= (async () => {
    const { Language, Parser } = await import('web-tree-sitter');
    await Parser.init({ locateFile: () => assetPath('dist/web-tree-sitter.wasm') });
    const python = await Language.load(assetPath('dist/tree-sitter-python.wasm'));
    parser = new Parser().setLanguage(python);
  })());
}

export const isParserLoaded = (): boolean => parser !== undefined;

/**
 * Parses `text` for the length of the call. Nodes live in WASM memory, and must not outlast it.
 * Throws `too-complex` when parsing or reading takes too long, or overflows the stack.
 */
export function withTree<T>(text: string, read: (root: Node) => T): T {
  const limit = millisecondsFor(text);
  const tree = parseUntil(text, performance.now() + limit);
  if (!tree) throw tooComplex(text);
  try {
    if (text.length < SMALL_TEXT) return read(tree.rootNode);
    return withinTime(
      limit,
      () => read(tree.rootNode),
      () => tooComplex(text),
    );
  } catch (error) {
    throw error instanceof RangeError && error.message.includes('call stack') ? tooComplex(text) : error;
  } finally {
    tree.delete();
  }
}

/** Null when `deadline`, on the clock of `performance.now`, passes first. The caller must delete the tree. */
export function parseUntil(text: string, deadline: number): Tree | null {
  if (!parser) throw new Error('The Python parser is not loaded.');
  const tree = parser.parse(text, null, { progressCallback: () => performance.now() > deadline });
  // Otherwise the next parse would resume this one.
  if (!tree) parser.reset();
  return tree;
}
