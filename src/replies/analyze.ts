import type { CodeAnalysis } from '../analyze/analyze-code.ts';
import { printable } from '../printable.ts';
import { pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, type Reply } from './text/reply.ts';

const BUDGET = 420;
const SHOWN_PROBLEMS = 5;

export function analysisReply(analysis: CodeAnalysis, paging: Paging): Reply {
  const { path, syntaxErrors, classes, functions, annotations, warnings, noVerdicts } = analysis;
  const methods = functions.filter(({ kind }) => kind === 'method').length;
  const ranked = functions.some(({ verdict }) => verdict);
  const most = Math.max(0, ...functions.map(({ complexity }) => complexity));
  const mean = functions.reduce((sum, { complexity }) => sum + complexity, 0) / functions.length;
  const summary = [
    syntaxErrors.length > 0 && `${count(syntaxErrors.length, 'syntax error')}, so the rest may be incomplete`,
    `${count(functions.length - methods, 'function')}, ${count(classes.length, 'class', 'classes')}, ${count(methods, 'method')}`,
    functions.length > 0 && `complexity ${mean.toFixed(1)} mean, ${most} max`,
    annotations.possible > 0 &&
      `${Math.floor((100 * annotations.present) / annotations.possible)}% annotated`,
  ];
  const problems = [
    ...syntaxErrors.map(({ line, column, message }) => `syntax error ${line}:${column}: ${message}`),
    ...warnings.map(({ line, message }) => `warning ${line}: ${message}`),
  ];
  const shown = paging.cursor ? [] : problems.slice(0, Math.max(paging.limit ?? 0, SHOWN_PROBLEMS));
  const definitions: CodeAnalysis['functions'] = [...functions, ...classes];
  const page = pageOf(
    ranked ? definitions : definitions.toSorted((a, b) => a.line - b.line),
    paging,
    BUDGET,
    row,
  );
  const text = lines(
    `${path ?? 'The code'}: ${summary.filter(Boolean).join('; ')}`,
    ...shown,
    shown.length > 0 &&
      shown.length < problems.length &&
      `+${count(problems.length - shown.length, 'warning')}: raise the limit`,
    ranked && 'Most in need of a test first:',
    ...page.rows,
    page.footer,
    noVerdicts && functions.length > 0 && `No verdicts: ${noVerdicts}.`,
  );
  return { text: printable(text), data: analysis, failed: syntaxErrors.length > 0 };
}

function row(each: CodeAnalysis['functions'][number]): string {
  const { line, kind, name, isAsync, complexity, verdict, stale, missed = 0, statements } = each;
  const signature = clip(each.signature.replace(/^\((self|cls)(, |(?=\)))/, '('), 160);
  if (kind === 'class') return `${line} class ${name}${signature}`;
  const partly = verdict !== 'untested' && missed > 0 ? `, ${missed} of ${statements} lines not run` : '';
  const standing = verdict ? `, ${verdict}${stale ? ' (stale)' : ''}${partly}` : '';
  return `${line} ${isAsync ? 'async ' : ''}${name}${signature}  complexity ${complexity}${standing}`;
}
