import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import type { Cause } from '../../history/causes.ts';
import { deepestUserFrame, type RunProblem } from '../../history/run.ts';
import type { Failure, Related } from '../../runner/types.ts';
import { causeLine, exchangeText, placeText, relatedText } from './failure-context.ts';
import { fitAll, fitByRank, oneLine, type Ranked } from './fit.ts';

/** Lines to drop: pytest's advice on its own options, and the `?` marker lines of its diffs. */
const NOISE =
  /^(Use -v+ to get|\.\.\.Full output truncated|Omitting \d+ identical|Skipping \d+ identical|\? )/;

/** Who failed, where, and with which values, in at most `budget` tokens. */
export function causeText(cause: Cause, budget: number): string {
  const [{ id, failure, otherFailures }] = cause;
  if (failure?.outside) {
    const who = cause.length > 1 ? `${cause.length} tests, one cause` : oneLine(id);
    return outsideText(`${who}: ${failure.outside.cause}`, failure.outside.fix, budget);
  }
  const cases = cause.filter((result) => withoutParameters(result.id) === withoutParameters(id)).length - 1;
  const others = cause.length - 1 - cases;
  const rest = [
    cases > 0 && `+${cases} of its cases`,
    others > 0 && `+${others} other test${others > 1 ? 's' : ''}`,
    otherFailures?.length && `+${otherFailures.length} more in this test`,
  ].filter(Boolean);
  const [room, file] = [budget - 6 * rest.length, splitTestId(id).path];
  const parts: Part[] = [[oneLine(id), 4], ...(failure ? failureParts(failure, file) : [])];
  const [name, ...details] =
    failure && hasContext(failure)
      ? fitByRank(rankedLines(parts, failure), room)
      : fitAll(parts, room - 2 * parts.length);
  const heading = rest.length > 0 ? `${name} (${rest.join(', ')})` : name;
  return [heading, ...details].filter(Boolean).join('\n ');
}

/** The cause and the fix, with the place where there is one. */
export function problemText({ code, cause, fix, failure }: RunProblem, budget: number): string {
  if (failure?.outside || code === 'django-setup') return outsideText(`${code}: ${cause}`, fix, budget);
  const frame = failure && deepestUserFrame(failure);
  const place = frame ? `${frame.path}:${frame.line}` : '';
  const raised =
    failure && !cause.includes(failure.type) && !cause.includes(failure.message)
      ? oneLine(`${failure.type}: ${failure.message}`)
      : '';
  const parts: Part[] = [
    [`${code}: ${oneLine(cause)}`, 4],
    [frame && !cause.includes(place) ? `${place}: ${oneLine(frame.source)}` : '', 2],
    [raised, 2],
    [oneLine(fix), 3],
  ];
  return fitAll(parts, budget - 2 * parts.length)
    .filter(Boolean)
    .join('\n ');
}

/** No line of the project is named, and the fix is cut last, since it is to be copied. */
function outsideText(cause: string, fix: string, budget: number): string {
  const parts: Part[] = [
    [oneLine(cause), 1],
    [oneLine(fix), 5],
  ];
  return fitAll(parts, budget - 2).join('\n ');
}

/** Of a group's members, or of other exceptions around a failure. */
const MOST_RELATED = 3;

type Part = [text: string, weight: number];

function failureParts(failure: Failure, testFile: string): Part[] {
  const frame = deepestUserFrame(failure);
  const statement = oneLine(failure.statement ?? frame?.source ?? '');
  const during = [failure.phase !== 'run' && `in ${failure.phase}`, failure.subtest]
    .filter(Boolean)
    .join(' ');
  const place = frame ? `${frame.path === testFile ? 'line ' : `${frame.path}:`}${frame.line}` : '';
  const [headline, explanation] = messageOf(failure);
  const differences = failure.comparison?.differences ?? [];
  return [
    [[[place, during].filter(Boolean).join(' '), statement].filter(Boolean).join(': '), 5],
    // The places where two large values differ tell more than their beginnings do.
    [headline, differences.length > 0 ? 2 : 5],
    differences.length > 0 ? [oneLine(differences.join('; ')), 5] : [explanation, 2],
    [oneLine(causeLine(failure)), 3],
    [namedValues(failure, statement, `${headline} ${explanation}`), differences.length > 0 ? 1 : 3],
  ];
}

/** Whether more belongs to it than its own exception, so that it needs more room. */
export function hasContext({ notes, http, related, sql }: Failure): boolean {
  return (notes ?? http ?? related ?? sql) !== undefined;
}

/** There are too many lines to cut each a little, so those that tell least are left out. */
function rankedLines(parts: readonly Part[], failure: Failure): Ranked[] {
  const [id = '', check = '', headline = '', explanation = '', cause = '', values = ''] = parts.map(
    ([text]) => text,
  );
  const { notes = [], http = [], related = [], moreMembers = 0, sql } = failure;
  const told = [...new Map(related.map(relatedLine).map((line) => [line.text + line.end, line])).values()];
  const left = Math.max(0, told.length - MOST_RELATED) + moreMembers;
  const last = http.at(-1);
  const isExplained = related.some(({ role, message, cause }) => role !== 'task' && (message || cause));
  const isCheck = failure.type === 'AssertionError';
  // What a group or a refused request led to in the test tells less than the errors themselves.
  const isEffect = related.some(({ role }) => role === 'member') || (isCheck && (last?.status ?? 0) >= 400);
  return [
    { text: id, rank: 0, least: 40 },
    { text: check, rank: 3, least: 20 },
    { text: headline, rank: isEffect ? 5 : 1, least: 30 },
    { text: explanation, rank: isEffect ? 7 : 3, least: 20 },
    { text: cause, rank: 4, least: 25 },
    { text: oneLine(notes.join('; ')), rank: 2, least: 30 },
    { text: oneLine(http.map(exchangeText).join('; ')), rank: 2, least: 35 },
    { text: last?.sent && !isExplained ? `sent: ${oneLine(last.sent)}` : '', rank: 6, least: 25 },
    // The server's exception tells more than the page that it ended in.
    { text: last?.body && !isExplained ? `got: ${oneLine(last.body)}` : '', rank: 2, least: 35 },
    ...told.slice(0, MOST_RELATED),
    { text: left > 0 ? `+${left} more` : '', rank: 0, least: 4 },
    { text: sql ? `SQL: ${oneLine(sql)}` : '', rank: 4, least: 25 },
    { text: values, rank: isCheck ? 8 : 6, least: 15 },
  ];
}

/** A refusal that another error of the project led to is told by that error. */
function relatedLine(related: Related): Ranked {
  const { role, cause, notes = [] } = related;
  const behind = role === 'refusal' && cause?.frame ? { ...cause, frames: [cause.frame] } : undefined;
  const shown: Related = behind ? { ...behind, role: 'server' } : related;
  const place = role === 'waiting' ? '' : placeText(shown.frames);
  const text = relatedText(place ? { ...shown, frames: [] } : shown);
  return { text: oneLine([text, ...notes].join('; ')), end: place && ` (${place})`, rank: 1, least: 30 };
}

function messageOf({ type, message, http }: Failure): [headline: string, explanation: string] {
  const [first = '', ...rest] = withNames(message.split('\n').map(oneLine))
    .map(withoutAddresses)
    .filter((line) => line && !NOISE.test(line));
  const bare = first.startsWith(type) || (type === 'AssertionError' && first.startsWith('assert '));
  // The request says what `where 500 = <Response>.status_code` would.
  const isAboutResponse = (line: string) => http && /^\+.*<[\w.]*(Response|Client|Flask)/.test(line);
  const explanation = rest
    .filter((line) => !isAboutResponse(line))
    .map((line) => line.replace(/^\+\s+(where|and)\s+/, '$1 '))
    .join('; ');
  return [bare ? first : first ? `${type}: ${first}` : type, explanation];
}

/** pytest writes `<function f at 0x…>(3)`, and on a later line that this is `lib.f`. We write `lib.f(3)`. */
function withNames(lines: readonly string[]): string[] {
  const kept: string[] = [];
  for (const line of lines) {
    const [, shown, name] =
      /^\+\s+(?:where|and)\s+(<(?:function|bound method|built-in|module|class) .*?>|\w+) = (.*\.\w+)$/.exec(
        line,
      ) ?? [];
    // A bound method is shown by its bare name.
    const [from, to] = shown?.startsWith('<') ? [shown, name] : [`${shown}(`, `${name}(`];
    const index = shown ? kept.findLastIndex((earlier) => earlier.includes(from)) : -1;
    if (index < 0) kept.push(line);
    else kept[index] = kept[index]!.replace(from, () => to!);
  }
  return kept;
}

function withoutAddresses(text: string): string {
  return text.replace(/( object)? at 0x[\da-f]+>/gi, '>');
}

/** The variables that the statement names, unless the message shows them already. */
function namedValues(failure: Failure, statement: string, shown: string): string {
  const words = new Set(statement.match(/[\p{L}_][\p{L}\p{N}_]*/gu));
  const explained = (value: string): boolean => failure.type === 'AssertionError' && shown.includes(value);
  // A test case is shown by its own name, and a response by its request.
  const isDull = (name: string, value: string): boolean =>
    /^<.*( at 0x[\da-f]+| testMethod=.*)>$/i.test(value) ||
    (name === 'self' && !/\bself\b(?!\.\w+\()/.test(statement)) ||
    (failure.http !== undefined && /^<[\w.]*(Response|Redirect|Client|Flask)/.test(value));
  return Object.entries(failure.locals)
    .filter(([name]) => words.has(name) || name.startsWith('self.'))
    .filter(([name, value]) => !explained(value) && !isDull(name, value))
    .map(([name, value]) => `${name}=${withoutAddresses(oneLine(value))}`)
    .join(', ');
}
