import { createHash } from 'node:crypto';
import { canonical, documentation } from './canonical.ts';
import { definedName, docstringOf, type Statement } from './outline.ts';

const headers = new WeakMap<Statement, string>();
const wholes = new WeakMap<Statement, string>();

/** A statement's syntax without its body: for a clause, its header. Cached, since comparing versions asks often. */
export function ownSyntax(statement: Statement): string {
  let text = headers.get(statement);
  if (text === undefined) headers.set(statement, (text = canonical(statement)));
  return text;
}

/** Equal for statements that differ only in comments, layout and docstrings without doctests. */
export function wholeSyntax(statement: Statement): string {
  if (!statement.isClause) return canonical(statement);
  let text = wholes.get(statement);
  if (text === undefined) {
    const isDefinition = definedName(statement) !== undefined;
    const body = isDefinition ? scopeSyntax(statement.body) : blockSyntax(statement.body);
    text = `${blockSyntax(statement.decorators)}${canonical(statement)}\n{\n${body}\n}${blockSyntax(statement.clauses)}`;
    if (isDefinition) text = createHash('sha1').update(text).digest('base64url').slice(0, 16);
    wholes.set(statement, text);
  }
  return text;
}

/** The statements of a module, class or function, less its docstring. */
export function codeOf(body: readonly Statement[]): readonly Statement[] {
  return docstringOf(body) ? body.slice(1) : body;
}

function scopeSyntax(body: readonly Statement[]): string {
  const hasDoctest = docstringOf(body)?.tokens.some((token) => token.includes('>>>'));
  return (hasDoctest ? documentation(body) : '') + blockSyntax(codeOf(body));
}

function blockSyntax(block: readonly Statement[]): string {
  let text = '';
  for (const statement of block) text += `${wholeSyntax(statement)}\n`;
  return text;
}
