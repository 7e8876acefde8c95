import type { Node } from 'web-tree-sitter';
import { replacing } from '../../python/nodes.ts';
import { argumentsOf, field, imported, keywordOf, lastName } from './calls.ts';
import type { Operator, Removal } from './operator.ts';

const IDENTITY =
  /user|auth(?!or(?!i[sz]))|login|token|jwt|api_?key|bearer|credential|principal|verify|require/i;
/** A dependency that asks more of a user than to be logged in. */
const PRIVILEGE = /admin|superuser|staff|role|perm|scope|owner|active|verified/i;
const RESOURCE = /(^|_)(db|database|session|conn|connection|settings|service|repo|repository|client)s?$/i;
/** The usual names for an alias of `Annotated[User, Depends(…)]`. */
const ALIAS =
  /^(Current|Authenticated|LoggedIn)[A-Z]\w*$|^(Active|Admin|Super|Staff|Auth)[Uu]ser$|(User|Auth|Admin)Dep(endency)?$/;
/** The usual names for a subclass of APIRouter that adds a dependency. */
const GUARDED_ROUTER = /^(User|Admin|Staff|Auth[a-z]*|Protected|Private|Secured?)APIRouter$/;
const ROUTE = /^@[\w.]+\.(get|post|put|patch|delete|head|options|api_route|websocket)\(/;

function parameterAround(node: Node): Node | undefined {
  for (let part = node; part.parent; part = part.parent) if (part.parent.type === 'parameters') return part;
  return undefined;
}

function isRead(parameter: Node): boolean {
  const name = /^\w*/.exec(parameter.text)![0];
  const body = field(parameter.parent!.parent, 'body')!;
  return body.descendantsOfType('identifier').some(({ text }) => text === name);
}

function withoutCheck(call: Node): Removal[] {
  const [first] = argumentsOf(call);
  const dependency = keywordOf(first) ? field(first, 'value') : first;
  // An item of `dependencies=[…]` is dropped whole.
  if (!dependency || /^(list|tuple)$/.test(call.parent!.type)) return [];
  const [name, parameter] = [lastName(dependency), parameterAround(call)];
  if (RESOURCE.test(name) || /(Service|Repository|Form|Params|Query|Filters?)$/.test(name)) return [];
  const isUsed = !parameter || isRead(parameter);
  const isPrivilege = PRIVILEGE.test(name) || /^(require|has)_/.test(name);
  if (isUsed && !isPrivilege && !IDENTITY.test(name)) return [];
  // Code that uses the user would crash on None. It gets the user that the dependency was given to check.
  const inner = `${imported('fastapi')}.dependencies.utils.get_dependant(path="", call=${dependency.text})`;
  const user = `next((d.call for d in ${inner}.dependencies if "user" in (d.name or "")), lambda: None)`;
  const replacement = isUsed && isPrivilege ? user : 'lambda: None';
  return [{ text: `${field(call, 'function')!.text}(${replacement})`, removed: call.text }];
}

function withoutAlias(type: Node): Removal[] {
  const parameter = type.parent!;
  if (parameter.type !== 'typed_parameter' || !ALIAS.test(type.text)) return [];
  const decorators = parameter.parent!.parent!.parent!.children.filter(({ type }) => type === 'decorator');
  if (!decorators.some(({ text }) => ROUTE.test(text))) return [];
  const text = `${imported('typing')}.Annotated[object, ${imported('fastapi')}.Depends(lambda: None)]`;
  return [{ text, removed: parameter.text }];
}

/** Drops a FastAPI dependency that checks the caller, or whose value the function never reads. */
export const dependency: Operator = {
  name: 'guard',
  types: ['call', 'type'],
  replace(node) {
    if (node.type === 'type') return withoutAlias(node);
    const callee = field(node, 'function')!;
    if (GUARDED_ROUTER.test(lastName(node)))
      return [{ text: replacing(node, [callee], `${imported('fastapi')}.APIRouter`), removed: callee.text }];
    return /^(Depends|Security)$/.test(lastName(node)) ? withoutCheck(node) : [];
  },
};
