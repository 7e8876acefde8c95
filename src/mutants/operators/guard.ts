import type { Node } from 'web-tree-sitter';
import { callIn, isString, partsOf } from '../../python/nodes.ts';
import { argumentsOf, field, keywordOf, lastName, nameGivenTo, withoutItem } from './calls.ts';
import type { Operator, Removal } from './operator.ts';

const ACCESS =
  /(^|_)(auth|authenticated?|authori[sz]ed?|authentication|login|logged|perms?|permissions?|roles?|admins?|staff|superuser|owner|ownership|scopes?|jwt|token|api_?key|access|csrf)(_|$)/;
const DEMAND =
  /(^|_)(required?|requires|needs?|must|only|has|is|check|ensure|verify|accepted|protect(ed)?)(_|$)/;
const WHOLE_NAMES =
  /^(\w+_(required|only)|authenticated?|authori[sz]e|protected|user_passes_test|requires?|require_(GET|POST|safe|http_methods))$/;
/** These lift a guard, or register the function that a guard will call. */
const OPPOSITES = /not_required|exempt|loader$|handler$|^verify_(password|token)$|^ensure_csrf_cookie$/;

/** Whether a decorator's name says that it refuses some callers. */
function isGuard(node: Node | undefined): boolean {
  const name = lastName(node);
  if (name === 'method_decorator') return isGuard(argumentsOf(node!)[0]);
  return !OPPOSITES.test(name) && (WHOLE_NAMES.test(name) || (ACCESS.test(name) && DEMAND.test(name)));
}

const MIXIN = /(Required|Permissions?|PassesTest|Auth[a-z]*|Owner|Staff|Admin|Access|Only)Mixin$/;
const REFUSAL =
  /^(raise|return)\s+[\w.]*(PermissionDenied|Forbidden|NotAuthenticated|AuthenticationFailed|Unauthori[sz]ed)|^(raise|return|(\w+\.)?abort)\b.*(\b40[13]\b|HTTP_40[13]|\.(FORBIDDEN|UNAUTHORIZED)\b)/s;

/** A refusal may also be a redirect or a 404, when the condition says whom it is for. */
const LACKS_RIGHT =
  /^not [\w.]*(\.is_(authenticated|staff|superuser|admin)\b|\.has_(perms?|permission|role)\(|\bPermission\()|\.(owner|author|user)(_id)? != [\w.]*user\b/;
const LEAVES = /^(raise|(\w+\.)?abort|return\s+[\w.]*([Rr]edirect|Response)\w*)\b/;

/** The items of a list that are guards, going by what the list is given to. */
function guardsIn(list: Node): Node[] {
  const items = partsOf(list);
  const name =
    nameGivenTo(list) || lastName(list.parent!.type === 'argument_list' ? list.parent!.parent : null);
  if (name === 'permission_classes') return items.filter((item) => lastName(item) !== 'AllowAny');
  if (/^(decorators|method_decorators?)$/.test(name)) return items.filter(isGuard);
  return name === 'dependencies' ? items.filter((item) => /^(Depends|Security)$/.test(lastName(item))) : [];
}

/** `login_required(view)`, as in a URL table. */
function unwrapped(call: Node): Removal[] {
  const [view, ...others] = argumentsOf(call);
  const callee = field(call, 'function')!;
  const wraps =
    view && others.length === 0 && !keywordOf(view) && !isString(view) && !/splat$/.test(view.type);
  const takesView =
    callee.type === 'call' ? isGuard(callee) : /(login|staff_member)_required$/.test(callee.text);
  return wraps && takesView && call.parent!.type !== 'decorator'
    ? [{ text: view.text, removed: callee.text }]
    : [];
}

/** Drops what keeps a caller from an endpoint: a decorator, a mixin, or an item of a list of guards. */
export const declaredGuard: Operator = {
  name: 'guard',
  types: ['decorator', 'argument_list', 'list', 'tuple', 'call'],
  replace(node) {
    if (node.type === 'call') return unwrapped(node);
    if (node.type === 'decorator') {
      const [expression] = partsOf(node);
      return isGuard(expression) ? [{ text: '', removed: `@${expression!.text}` }] : [];
    }
    if (node.type !== 'argument_list') return guardsIn(node).map((item) => withoutItem(node, item));
    const bases = node.parent!.type === 'class_definition' ? partsOf(node) : [];
    return bases.filter((base) => MIXIN.test(lastName(base))).map((base) => withoutItem(node, base));
  },
};

/** The condition of an `if`, set to the value with which the caller is never refused. */
function withoutCondition(condition: Node): Removal[] {
  const { parent, text } = condition;
  const endOf = (block: Node | undefined): string => partsOf(block).at(-1)?.text ?? '';
  const end = endOf(field(parent, 'consequence'));
  // Without `:=`, the name that it binds would be undefined.
  if (text.includes(':=')) return [];
  if (REFUSAL.test(end) || (LACKS_RIGHT.test(text) && LEAVES.test(end)))
    return [{ text: 'False', removed: `if ${text}` }];
  // The refusal may be under `else`, or follow an `if` that returns.
  const otherwise = field(parent, 'alternative');
  const next = /^return\b/.test(end) && !otherwise ? (parent!.nextNamedSibling?.text ?? '') : '';
  return REFUSAL.test(endOf(field(otherwise, 'body')) || next)
    ? [{ text: 'True', removed: `if ${text}` }]
    : [];
}

/** Drops a check in a body: `if not user.is_staff: abort(403)`, or `self.check_permissions(request)`. */
export const guard: Operator = {
  name: 'guard',
  types: ['if_statement', 'elif_clause', 'expression_statement', 'list', 'tuple', 'call'],
  replace(node) {
    if (node.type === 'expression_statement') {
      const name = lastName(callIn(node));
      const checks = /^_?(check|require|ensure|verify|assert)_/.test(name) && ACCESS.test(name);
      return checks || /^(authori[sz]e|can_\w+)$/.test(name) ? [{ text: 'pass', removed: node.text }] : [];
    }
    if (!/^(if_statement|elif_clause)$/.test(node.type)) return declaredGuard.replace(node);
    const within = field(node, 'condition')!;
    return withoutCondition(within).map((removal) => ({ ...removal, within }));
  },
};
