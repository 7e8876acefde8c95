import type { Fix } from '../repair/fix.ts';
import { fit, oneLine } from './text/fit.ts';
import { count, lines, type Reply } from './text/reply.ts';

const SUSPECTS_SHOWN = 5;
/** A workspace's file may be long, and the diff says it all. */
const LONGEST_FILE = 8000;

/** `sourceCode` is the code that was passed as text, which comes back whole, fixed or not. */
export function fixReply(fix: Fix, sourceCode?: string): Reply {
  const isFixed = /^(verified|unverified|passing)$/.test(fix.status) && fix.doubt === undefined;
  const suspects = isFixed
    ? []
    : fix.suspects
        .slice(0, SUSPECTS_SHOWN)
        .map(({ path, line, source }) => `${path}:${line} ${fit(oneLine(source), 25)}`);
  const bugs = fix.bugs.map(({ path, line, kind }) => `${path}:${line}: ${kind}`);
  const summary = lines(fix.cause && `Cause: ${fix.cause}`, headline(fix));
  const fixedCode = codeOf(fix, sourceCode);
  return {
    text: lines(
      summary,
      ...bugs,
      fix.diff.trimEnd(),
      suspects.length > 0 && 'Suspects, the likeliest first:',
      ...suspects,
      ...fix.notes,
      sourceCode !== undefined && fix.files.length > 0 && `fixed_code:\n${fixedCode}`,
    ),
    data: { ...fix, fixed_code: fixedCode },
    structured: {
      fixed_code: fixedCode,
      diff: fix.diff,
      bugs_found: bugs,
      verified: fix.status === 'verified',
      verification: summary,
      ...(suspects.length > 0 && { suspects }),
      ...(fix.notes.length > 0 && { notes: fix.notes }),
    },
    failed: !isFixed,
  };
}

function codeOf({ files }: Fix, sourceCode: string | undefined): string | undefined {
  const text = files.length === 1 ? files[0]!.text : undefined;
  if (sourceCode === undefined) return text !== undefined && text.length <= LONGEST_FILE ? text : undefined;
  return text?.replaceAll('\n', sourceCode.includes('\r\n') ? '\r\n' : '\n') ?? sourceCode;
}

function headline({ status, doubt, fixedTests, stillFailing, stillPassing, tried }: Fix): string {
  const files = fixedTests.filter((id) => !id.includes('::')).length;
  const pass =
    files > 0
      ? `the tests of ${count(files, 'file')} now load and pass`
      : `${count(fixedTests.length, 'failing test')} now ${fixedTests.length === 1 ? 'passes' : 'pass'}`;
  const others =
    stillPassing > 0
      ? `${count(stillPassing, 'other')} still ${stillPassing === 1 ? 'passes' : 'pass'}`
      : 'no other test checks it';
  switch (status) {
    case 'passing':
      return 'Nothing to fix: the tests pass.';
    case 'verified':
      return `Verified fix: ${pass}, and ${others}. Read it: it is only as right as the tests.`;
    case 'unverified':
      return `Unverified fix: ${pass}; ${doubt ?? 'the other tests were not run'}.`;
    case 'partial':
      if (fixedTests.length === 0) return `Partial fix: ${doubt}.`;
      return `Partial fix: ${pass}; ${count(stillFailing.length, 'test')} not, such as ${fit(stillFailing[0]!, 40)}.`;
    case 'unfixed':
      return `No fix for ${count(stillFailing.length, 'failing test')} among ${count(tried, 'small repair')}.`;
  }
}
