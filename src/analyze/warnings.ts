import type { Node } from 'web-tree-sitter';
import { withoutComments } from './signature.ts';

export interface Warning {
  readonly line: number;
  readonly code: string;
  readonly message: string;
}

interface Check {
  readonly code: string;
  readonly types: readonly string[];
  find(node: Node): string | false | undefined;
}

const MUTABLE = /^(list|dictionary|set)(_comprehension)?$/;
const LITERAL = /^(string|integer|float|list|dictionary|set|tuple)$/;

/** What is likely a bug, or makes code hard to test. Style is left to linters. */
const CHECKS: readonly Check[] = [
  {
    code: 'mutable-default',
    types: ['default_parameter', 'typed_default_parameter'],
    find(node) {
      const value = node.childForFieldName('value');
      const mutable = value && (MUTABLE.test(value.type) || /^(list|dict|set)\(\)$/.test(value.text));
      return !!mutable && `the default of ${node.firstChild?.text} is mutable, and shared by all calls`;
    },
  },
  {
    code: 'bare-except',
    types: ['except_clause'],
    find: (node) =>
      node.child(1)?.type === ':' &&
      node.descendantsOfType('raise_statement').length === 0 &&
      'a bare except also swallows KeyboardInterrupt and SystemExit',
  },
  {
    code: 'is-literal',
    types: ['comparison_operator'],
    find: ({ children }) =>
      children.some(
        ({ type }, i) =>
          /^is( not)?$/.test(type) && [i - 1, i + 1].some((at) => LITERAL.test(children[at]?.type ?? '')),
      ) && '`is` compares identity: use == with a literal',
  },
  {
    code: 'assert-tuple',
    types: ['assert_statement'],
    find: ({ firstNamedChild: test }) =>
      test?.type === 'tuple' && test.namedChildCount > 0 && 'an assert on a tuple never fails',
  },
  {
    code: 'unreachable',
    types: ['return_statement', 'raise_statement', 'break_statement', 'continue_statement'],
    find(node) {
      let next = node.nextNamedSibling;
      while (next?.type === 'comment') next = next.nextNamedSibling;
      // `return` and then `yield` is how an empty generator is written.
      if (!next || next.type === 'ERROR' || next.firstChild?.type === 'yield') return undefined;
      return `line ${next.startPosition.row + 1} can never run after this ${node.firstChild?.text}`;
    },
  },
  {
    code: 'dynamic-code',
    types: ['call'],
    find: ({ firstChild: callee }) =>
      callee?.type === 'identifier' &&
      /^(eval|exec)$/.test(callee.text) &&
      `${callee.text} runs text as code, which coverage cannot see`,
  },
  {
    code: 'runs-on-import',
    types: ['expression_statement'],
    find(node) {
      if (node.parent?.type !== 'module') return undefined;
      const callee = /^(main|input|print|sys\.exit|asyncio\.run)\(/.exec(
        withoutComments(node)[0]?.text ?? '',
      );
      return (
        !!callee && `${callee[1]}() runs whenever a test imports this: put it under __name__ == "__main__"`
      );
    },
  },
];

export function warningsOf(root: Node): Warning[] {
  const found = root.descendantsOfType(CHECKS.flatMap(({ types }) => types)).flatMap((node) =>
    CHECKS.flatMap((check) => {
      const message = check.types.includes(node.type) && check.find(node);
      return message ? [{ line: node.startPosition.row + 1, code: check.code, message }] : [];
    }),
  );
  const redefined = [root, ...root.descendantsOfType('block')].flatMap(redefinedIn);
  return [...redefined, ...found].sort((a, b) => a.line - b.line);
}

/** Looks only at consecutive definitions, because a statement between them may have used the first. */
function redefinedIn(block: Node): Warning[] {
  const warnings: Warning[] = [];
  const lines = new Map<string, number>();
  for (const node of withoutComments(block)) {
    if (node.type === 'decorated_definition') continue;
    const name = node.type === 'function_definition' ? node.childForFieldName('name')?.text : undefined;
    if (name === undefined) {
      lines.clear();
      continue;
    }
    const [earlier, line] = [lines.get(name), node.startPosition.row + 1];
    if (earlier !== undefined && name !== '_') {
      const message = `${name} is replaced by the definition on line ${line}`;
      warnings.push({ line: earlier, code: 'redefined', message });
    }
    lines.set(name, line);
  }
  return warnings;
}
