import type { Node, Parser } from 'web-tree-sitter';
import { assetPath } from '../assets.ts';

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

/** Parses `text` for the length of the call. Nodes live in WASM memory, and must not outlast it. */
export function withTree<T>(text: string, read: (root: Node) => T): T {
  const tree = parser?.parse(text);
  if (!tree) throw new Error('The Python parser is not loaded.');
  try {
    return read(tree.rootNode);
  } finally {
    tree.delete();
  }
}
