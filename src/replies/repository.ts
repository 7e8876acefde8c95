import { displayPercent } from '../attribution/percentage.ts';
import type { FileNeed } from '../github/repository/rank-by-need.ts';
import type { RepositoryFile } from '../github/repository/get-repo-file.ts';
import type { RepositoryAnalysis } from '../github/repository/analyze-repository.ts';
import { estimateTokens, pageOf, type Paging } from './text/page.ts';
import { clip, count, lines, listed, type Reply } from './text/reply.ts';

const ANALYSIS_BUDGET = 480;
/** Clients cut a tool's result at about 25,000 tokens. */
const FILE_BUDGET = 16_000;
/** Longer lines are paged in pieces. */
const PIECE = /[^\n]{0,2000}\n|[^\n]{1,2000}/gu;

const share = (percent: number): string => `${displayPercent(percent, 0)}%`;

export function analysisReply(analysis: RepositoryAnalysis, paging: Paging): Reply {
  const { repository, revision, files, coverageFrom, ancillaryFiles, warnings } = analysis;
  const name = revision
    ? `${repository}@${clip(revision.ref, 40)} (${revision.commit.slice(0, 7)})`
    : repository;
  const needy = files.filter(({ need }) => need > 0).length;
  const mixed = files.some(({ measured }) => !measured) ? '; ~ marks a static estimate' : '';
  const head = lines(
    `${name}: ${needy} of ${count(files.length, 'source file')} ${needy === 1 ? 'has' : 'have'} ${coverageFrom.length > 0 ? 'gaps' : 'functions that no test seems to reach'}; ${count(analysis.testFiles, 'test file')}` +
      (ancillaryFiles > 0 ? `; ${ancillaryFiles} not ranked (docs, tools, vendored)` : ''),
    coverageFrom.length > 0
      ? `Coverage ${share(analysis.percent)}, from its ${clip(coverageFrom.join(', '), 80)}, which may be older than the code${mixed}`
      : files.length > 0 &&
          `Coverage ~${share(analysis.percent)}: a static estimate, and a high one: a function that tests reach by name counts in full`,
    ...warnings.slice(0, 2).map((warning) => clip(warning, 160)),
  );
  const page = pageOf(files, paging, ANALYSIS_BUDGET - 20 - estimateTokens(head), fileRow);
  return {
    text: lines(head, ...page.rows, page.footer),
    data: { ...analysis, files: page.items, total: files.length, nextCursor: page.nextCursor },
  };
}

function fileRow({ path, complexity, percent, measured, tests, untested }: FileNeed): string {
  const some = (items: readonly string[], n: number): string => listed(items, n, (item) => clip(item, 120));
  return [
    `${clip(path, 300)}: ${measured ? '' : '~'}${share(percent)}, complexity ${complexity}`,
    tests.length > 0 ? some(tests, 1) : percent > 0 ? 'no tests of its own' : 'no tests',
    ...(untested.length > 0 ? [`${measured ? 'untested' : 'unreached'} ${some(untested, 2)}`] : []),
  ].join('; ');
}

/** The content alone, so that it can be handed to another tool as it is. `limit` counts lines. */
export function fileReply(file: RepositoryFile, paging: Paging, { terminal = false } = {}): Reply {
  const pieces = file.content.match(PIECE) ?? [];
  const page = pageOf(pieces, paging, terminal ? Infinity : FILE_BUDGET, (piece) => piece);
  const content = page.items.join('');
  const { nextCursor } = page;
  const shown = pieces.slice(0, Number(nextCursor)).filter((piece) => piece.endsWith('\n')).length;
  const more = `[Cut after line ${file.firstLine + shown - 1} of ${file.lastLine}: cursor=${nextCursor}, or a higher limit]`;
  const nothing = file.lineCount === 0 ? `# ${file.path} is empty.` : '# No more lines.';
  // The terminal ends every reply with a line break of its own.
  const whole = terminal ? content.replace(/\n$/, '') : content || nothing;
  return {
    text: nextCursor ? `${content}\n${more}` : whole,
    data: { ...file, content, nextCursor },
  };
}
