import ts from 'typescript';

const runs = (node) =>
  (ts.isVariableStatement(node) &&
    !node.modifiers?.some(({ kind }) => kind === ts.SyntaxKind.DeclareKeyword)) ||
  (node.kind > ts.SyntaxKind.VariableStatement && node.kind <= ts.SyntaxKind.LastStatement);

/** The text with a call of `logger`'s `hit` before each statement and arrow's expression, and the lines of those. */
export function withCounters(path, text, logger) {
  const file = ts.createSourceFile(path, text, ts.ScriptTarget.Latest, true);
  const lines = new Set();
  const pieces = [];
  let copied = 0;
  const insert = (offset, piece) => {
    pieces.push(text.slice(copied, offset), piece);
    copied = offset;
  };
  const visit = (node) => {
    const isBody =
      node.parent && ts.isArrowFunction(node.parent) && node.parent.body === node && !ts.isBlock(node);
    if (!isBody && (!runs(node) || ts.isLabeledStatement(node.parent)))
      return void ts.forEachChild(node, visit);
    const line = file.getLineAndCharacterOfPosition(node.getStart()).line + 1;
    const call = `__hit('${path}:${line}')`;
    const [before, after] = isBody
      ? [`(${call}, `, ')']
      : node.parent.statements
        ? [`${call};`, '']
        : [`{${call};`, '}'];
    lines.add(line);
    insert(node.getStart(), before);
    ts.forEachChild(node, visit);
    insert(node.end, after);
  };
  insert(file.statements[0].getStart(), `import { hit as __hit } from ${JSON.stringify(logger)};`);
  visit(file);
  return { text: pieces.join('') + text.slice(copied), lines: [...lines] };
}
