import { splitTestId } from '../attribution/test-ids.ts';
import { secondsOf, tally, type RunProblem } from '../history/run.ts';
import type { Failure, TestResult } from '../runner/types.ts';
import { tag, XML_START, xmlText } from './xml.ts';

/** Each test's latest result, and the problems that left the last run incomplete. */
export interface Outcomes {
  readonly results: readonly TestResult[];
  readonly problems: readonly RunProblem[];
  readonly time: number;
}

/** Named and counted as by pytest's `--junitxml`. A problem is a case with an error, so that CI shows it. */
export function* junit({ results, problems, time }: Outcomes): Generator<string> {
  const counts = tally(results);
  const totals = {
    name: 'pytest',
    tests: results.length + problems.length,
    failures: counts.failed,
    errors: counts.error + problems.length,
    skipped: counts.skipped + counts.xfailed,
    time: results.reduce((sum, result) => sum + secondsOf(result), 0).toFixed(3),
  };
  const timestamp = new Date(time).toISOString().slice(0, 19);
  yield `${XML_START}${tag('testsuites', totals)}>\n${tag('testsuite', { ...totals, timestamp })}>\n`;
  for (const result of results) {
    const attributes = {
      ...namesOf(result.id),
      file: result.location.path,
      time: secondsOf(result).toFixed(3),
    };
    yield `${tag('testcase', attributes)}>${bodyOf(result)}</testcase>\n`;
  }
  for (const { code, cause, fix, test, failure } of problems) {
    const details = [failure && traceback(failure), fix].filter(Boolean).join('\n\n');
    const error = `${tag('error', { type: code, message: cause })}>${xmlText(details)}</error>`;
    yield `${tag('testcase', { classname: test ?? '', name: code, time: 0 })}>${error}</testcase>\n`;
  }
  yield '</testsuite>\n</testsuites>\n';
}

function namesOf(id: string): { classname: string; name: string } {
  const { path, name, parameters } = splitTestId(id);
  const parts = [path.replace(/\.py$/, '').replaceAll('/', '.'), ...name.split('::').filter(Boolean)];
  return { classname: parts.slice(0, -1).join('.'), name: parts.at(-1) + parameters };
}

function bodyOf({ outcome, reason, failure, otherFailures = [] }: TestResult): string {
  if (outcome === 'skipped' || outcome === 'xfailed') {
    return `${tag('skipped', { type: outcome === 'skipped' ? 'pytest.skip' : 'pytest.xfail', message: reason })}/>`;
  }
  if (outcome !== 'failed' && outcome !== 'error') return '';
  const name = outcome === 'failed' ? 'failure' : 'error';
  const details = [failure ?? [], otherFailures].flat().map(traceback).join('\n\n');
  const streams = { 'system-out': failure?.output?.['stdout'], 'system-err': failure?.output?.['stderr'] };
  return [
    `${tag(name, { type: failure?.type, message: failure?.message })}>${xmlText(details)}</${name}>`,
    ...Object.entries(streams).map(([stream, text]) =>
      text ? `<${stream}>${xmlText(text)}</${stream}>` : '',
    ),
  ].join('');
}

function traceback({ subtest, frames, type, message }: Failure): string {
  return [
    ...(subtest ? [`Subtest ${subtest}`] : []),
    ...frames.map((frame) => `${frame.path}:${frame.line}: in ${frame.function}\n    ${frame.source}`),
    `${type}: ${message}`,
  ].join('\n');
}
