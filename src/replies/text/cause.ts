import { splitTestId, withoutParameters } from '../../attribution/test-ids.ts';
import type { Cause } from '../../history/causes.ts';
import { deepestUserFrame, type RunProblem } from '../../history/run.ts';
import type { Failure } from '../../runner/types.ts';
import { causeLine, exchangeText, relatedText } from './failure-context.ts';
import { fitAll, oneLine } from './fit.ts';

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
  const about = failure ? failureParts(failure, splitTestId(id).path) : [];
  const parts: Part[] = [[oneLine(id), 4], ...about.filter(([text]) => text)];
  const [name, ...details] = fitAll(parts, budget - 2 * parts.length - 6 * rest.length);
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
  const context = contextParts(failure);
  return [
    [[[place, during].filter(Boolean).join(' '), statement].filter(Boolean).join(': '), 5],
    // The places where two large values differ tell more than their beginnings do.
    [headline, differences.length > 0 ? 2 : 5],
    differences.length > 0 ? [oneLine(differences.join('; ')), 5] : [explanation, 2],
    [oneLine(causeLine(failure)), 3],
    ...context,
    [
      namedValues(failure, statement, `${headline} ${explanation}`),
      differences.length + context.length > 0 ? 1 : 3,
    ],
  ];
}

function contextParts({ notes = [], http = [], related = [], moreMembers = 0, sql }: Failure): Part[] {
  const told = [
    ...new Set(related.map((each) => oneLine([relatedText(each), ...(each.notes ?? [])].join('; ')))),
  ];
  const left = Math.max(0, told.length - MOST_RELATED) + moreMembers;
  const last = http.at(-1);
  // The server's exception tells more than the page that it ended in.
  const body = related.some(({ role }) => role === 'server') ? undefined : last?.body;
  const parts: Part[] = [
    [oneLine(notes.join('; ')), 4],
    [oneLine(http.map(exchangeText).join('; ')), 5],
    [body ? `got: ${oneLine(body)}` : '', last && last.status >= 400 ? 6 : 3],
    ...told.slice(0, MOST_RELATED).map((text): Part => [text, 8]),
    [left > 0 ? `+${left} more` : '', 8],
    [sql ? `SQL: ${oneLine(sql)}` : '', 3],
  ];
  return parts.filter(([text]) => text);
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
    (failure.http !== undefined && /^<\w*(Response|Redirect|Client)/.test(value));
  return Object.entries(failure.locals)
    .filter(([name]) => words.has(name) || name.startsWith('self.'))
    .filter(([name, value]) => !explained(value) && !isDull(name, value))
    .map(([name, value]) => `${name}=${withoutAddresses(oneLine(value))}`)
    .join(', ');
}
