import { statementStarts } from './branches.ts';
import { excludedLines, noBranchLines } from './exclusions.ts';
import { findBranches } from './flow.ts';
import {
  definedName,
  docstringOf,
  eachStatement,
  readOutline,
  type Outline,
  type Statement,
} from '../outline.ts';
import { compiledLines } from './reachable.ts';
import type { Countable, Exclusions } from '../structure-types.ts';

/** A file's statements and branches, as coverage.py counts them. This needs no tree-sitter. */
export function readCountable(text: string, exclusions: Exclusions, outline = readOutline(text)): Countable {
  const spans = outline.lines.flatMap(({ first, last }) => (last > first ? [[first, last] as const] : []));
  const startOf = statementStarts({ spans });
  const isLazy = exclusions.lazyAnnotations === true && !outline.body.some(makesAnnotationsText);
  const compiled = compiledLines(outline.body, { ...exclusions, lazyAnnotations: isLazy });
  const excluded = excludedLines(text, outline, startOf, compiled, exclusions);
  const docstrings = docstringLines(outline);
  const counted = [...compiled].filter((line) => !docstrings.has(line)).sort((a, b) => a - b);
  const branches = findBranches(outline.body, compiled, excluded);
  const excused = branches.length > 0 ? noBranchLines(text, outline, startOf, exclusions) : undefined;
  return {
    statements: counted.filter((line) => !excluded.has(line)),
    excluded: counted.filter((line) => excluded.has(line)),
    spans,
    branches: branches.map((branch) => (excused?.has(branch.line) ? { ...branch, excused: true } : branch)),
  };
}

function makesAnnotationsText({ keyword, tokens }: Statement): boolean {
  return keyword === 'from' && tokens[1] === '__future__' && tokens.includes('annotations');
}

function docstringLines({ body, lineAt }: Outline): Set<number> {
  const docstrings = [docstringOf(body)];
  eachStatement(body, (statement) => {
    if (definedName(statement) !== undefined) docstrings.push(docstringOf(statement.body));
  });
  return new Set(docstrings.flatMap((each) => (each ? lineAt(each.on.offsets[each.from]!) : [])));
}
