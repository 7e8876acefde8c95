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
  /** The message, when the node deserves one. */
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
    code: 'redefined',
    types: ['function_definition'],
    find(node) {
      const name = node.childForFieldName('name')?.text;
      if (node.parent?.type === 'decorated_definition' || name === '_') return undefined;
      // Only a run of definitions is searched: any other statement may have put the first one to use.
      for (let next = node.nextNamedSibling; next; next = next.nextNamedSibling) {
        if (!/^(comment|function_definition|decorated_definition)$/.test(next.type)) break;
        if (next.childForFieldName('name')?.text === name) {
          return `${name} is replaced by the definition on line ${next.startPosition.row + 1}`;
        }
      }
      return undefined;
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
  return root.descendantsOfType(CHECKS.flatMap(({ types }) => types)).flatMap((node) =>
    CHECKS.flatMap((check) => {
      const message = check.types.includes(node.type) && check.find(node);
      return message ? [{ line: node.startPosition.row + 1, code: check.code, message }] : [];
    }),
  );
}
