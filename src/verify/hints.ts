import type { Node } from 'web-tree-sitter';
import { withTree } from '../python/parser.ts';
import { calleeOf, isString, partsOf, withoutParentheses } from '../python/nodes.ts';

/** A sign, from its text alone, that a test checks nothing. Only running mutants gives a verdict. */
export interface Hint {
  /** The test function's id. */
  readonly test: string;
  readonly line: number;
  readonly kind: keyof typeof MESSAGES;
  readonly message: string;
}

const MESSAGES = {
  'no-assertion': 'has no assertion',
  'always-true': 'has an assertion that is always true',
  'own-mock': 'only asserts on its own mock',
};

/** Calls that may check something, going by their names. */
const CHECKING =
  /assert|check|verif|expect|valid|ensure|compare|raises|warns|deprecated_call|fail|match|should|test/i;
const MOCK = /(^|\.)((NonCallable|Magic|Async)*Mock|create_autospec)$/;

const field = (node: Node, name: string): Node | null => node.childForFieldName(name);
const nameOf = (call: Node): string => /\w*$/.exec(calleeOf(call))![0];
const argumentsOf = (call: Node): Node[] => partsOf(field(call, 'arguments'));

/** The hints for one test file's text: for all of its tests, or for `only` these. Needs `loadParser`. */
export function hintsIn(path: string, text: string, only?: ReadonlySet<string>): Hint[] {
  return withTree(text, (root) => {
    const functions = root.descendantsOfType('function_definition');
    const helpers = new Set(functions.map((each) => field(each, 'name')!.text));
    return functions.flatMap((node) => {
      const names = testNames(node);
      const test = [path, ...(names ?? [])].join('::');
      const found = names && !node.hasError && (only?.has(test) ?? true) && weakness(node, helpers);
      if (!found) return [];
      const [kind, at] = found;
      return { test, line: at.startPosition.row + 1, kind, message: MESSAGES[kind] };
    });
  });
}

function testNames(node: Node): string[] | undefined {
  const names = [field(node, 'name')!.text];
  const decorators = node.parent!.children.filter(({ type }) => type === 'decorator');
  if (!names[0]!.startsWith('test') || decorators.some(({ text }) => /fixture|xfail|skip\b/.test(text)))
    return;
  for (let above = node.parent; above; above = above.parent) {
    if (above.type === 'function_definition') return;
    if (above.type === 'class_definition') names.unshift(field(above, 'name')!.text);
  }
  return names;
}

function weakness(test: Node, helpers: ReadonlySet<string>): [Hint['kind'], Node] | undefined {
  const body = field(test, 'body')!;
  const calls = body.descendantsOfType('call');
  const checks = [
    ...body.descendantsOfType(['assert_statement', 'raise_statement']),
    ...calls.filter((call) => CHECKING.test(nameOf(call)) || helpers.has(nameOf(call))),
  ];
  if (checks.length === 0) return ['no-assertion', test];
  // `assert a == a` may test a class's __eq__, so it is flagged only when the test asserts nothing else.
  const vacuous = checks.every(comparesWithItself) ? checks[0] : checks.find(isAlwaysTrue);
  if (vacuous) return ['always-true', vacuous];
  const mocks = ownMocks(body);
  return checks.every((check) => isOnlyAbout(check, mocks, calls)) ? ['own-mock', checks[0]!] : undefined;
}

function claimOf(check: Node): Node | undefined {
  if (check.type === 'assert_statement') return partsOf(check)[0];
  return check.type === 'call' && nameOf(check) === 'assertTrue' ? argumentsOf(check)[0] : undefined;
}

function isAlwaysTrue(check: Node): boolean {
  const holds = (expression: Node): boolean => {
    const node = withoutParentheses(expression);
    if (node.type === 'boolean_operator' && field(node, 'operator')!.type === 'or') {
      return partsOf(node).some(holds);
    }
    if (node.type === 'tuple' || node.type === 'list') {
      return partsOf(node).some(({ type }) => type !== 'list_splat');
    }
    if (isString(node)) return node.descendantsOfType('string_content').length > 0;
    return (
      ['true', 'lambda', 'generator_expression'].includes(node.type) ||
      /^([1-9]\d*|not (False|None)|len\([\w.]+\) *>= *0)$/.test(node.text)
    );
  };
  const claim = claimOf(check);
  return claim !== undefined && holds(claim);
}

function comparesWithItself(check: Node): boolean {
  const claim = claimOf(check);
  const isEquality = claim?.type === 'comparison_operator' && /^(==|is|<=|>=)$/.test(claim.child(1)!.type);
  const isCall = check.type === 'call' && /^assert(Equal|Is)$/.test(nameOf(check));
  const [left, right] = isEquality ? partsOf(claim) : isCall ? argumentsOf(check) : [];
  return left !== undefined && left.text === right?.text && !left.text.includes('(');
}

/** The name that `a.b(c).d` starts from. */
function subjectOf(node: Node | null): string | undefined {
  if (!node || node.type === 'identifier') return node?.text;
  return ['attribute', 'call', 'subscript', 'await'].includes(node.type)
    ? subjectOf(node.firstNamedChild)
    : undefined;
}

/** Names of the mocks that a test makes and hands to no other code, and of what it gets from them. */
function ownMocks(body: Node): Set<string> {
  const mocks = new Set<string>();
  for (const assignment of body.descendantsOfType('assignment')) {
    const [left, right] = [field(assignment, 'left')!, field(assignment, 'right')];
    const isMock = right?.type === 'call' && MOCK.test(calleeOf(right)) && !/\bwraps *=/.test(right.text);
    if (left.type === 'identifier' && (isMock || mocks.has(subjectOf(right) ?? ''))) mocks.add(left.text);
  }
  const mentions = (node: Node | null): boolean =>
    node?.descendantsOfType('identifier').some(({ text }) => mocks.has(text)) ?? false;
  const escapes = body.descendantsOfType(['call', 'assignment']).some((node) => {
    if (mocks.has(subjectOf(node.type === 'call' ? node : field(node, 'left')) ?? '')) return false;
    if (node.type === 'assignment') return mentions(field(node, 'right'));
    return !nameOf(node).startsWith('assert') && mentions(field(node, 'arguments'));
  });
  return escapes ? new Set() : mocks;
}

function isOnlyAbout(check: Node, mocks: ReadonlySet<string>, calls: readonly Node[]): boolean {
  if (check.type === 'call' && mocks.has(subjectOf(check) ?? '')) return true;
  const patched = calls
    .filter((call) => /(^|\.)patch$/.test(calleeOf(call)))
    .map((call) => argumentsOf(call)[0]?.text.slice(1, -1) ?? '');
  const isMocked = (node: Node): boolean =>
    mocks.has(subjectOf(node) ?? '') ||
    (node.type === 'call' &&
      calleeOf(node).includes('.') &&
      patched.some((target) => `.${target}`.endsWith(`.${calleeOf(node)}`)));
  const claim = claimOf(check);
  const claims = claim ? [claim] : check.type === 'call' ? argumentsOf(check) : [];
  const sides = claims.flatMap((node) => (node.type === 'comparison_operator' ? partsOf(node) : [node]));
  return (
    sides.some(isMocked) &&
    sides.every((side) => isMocked(side) || side.descendantsOfType('identifier').length === 0)
  );
}
