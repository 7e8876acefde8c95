import type { Exchange, Failure, Frame, Related } from '../../runner/types.ts';

// What stands around a failure's exception, as lines. Replies and the editor share them.

const ROLES: Record<Related['role'], string> = {
  member: 'In the group:',
  task: 'A task that nobody awaited raised',
  server: 'The server raised',
  refusal: 'Refused with',
  waiting: 'A task waits',
};

export function placeText(frames: readonly Frame[]): string {
  const frame = frames.findLast(({ user }) => user);
  return frame ? `${frame.path}:${frame.line}` : '';
}

/** `POST /orders → 302 to /login`, without the body. */
export function exchangeText({ method, url, status, location }: Exchange): string {
  return `${method} ${url} → ${status}${location ? ` to ${location}` : ''}`;
}

export function relatedText({ role, type, message, frames }: Related): string {
  const place = placeText(frames);
  const what = [type, message].filter(Boolean).join(': ');
  if (role === 'waiting') return `${ROLES[role]} at ${place}: ${frames.findLast(({ user }) => user)?.source}`;
  return `${ROLES[role]} ${what}${place ? ` (${place})` : ''}`;
}

export function causeLine({ cause }: Pick<Failure, 'cause'>): string {
  const place = cause?.frame ? ` (${placeText([cause.frame])})` : '';
  return cause ? `from ${[cause.type, cause.message].filter(Boolean).join(': ')}${place}` : '';
}

export function seedsText({ seeds }: Failure): string {
  return seeds?.length ? `Random: ${seeds.join(' ')}` : '';
}

/** `detailsOf` gives the lines to put beneath a related exception. */
export function contextLines(
  failure: Failure,
  detailsOf: (related: Related) => string[] = () => [],
): string[] {
  const { outside, notes = [], http = [], related = [], moreMembers, sql } = failure;
  return [
    causeLine(failure).replace('from', 'From'),
    ...notes,
    outside ? `${outside.cause} ${outside.fix}` : '',
    ...http.flatMap((exchange) => [
      exchangeText(exchange),
      exchange.sent ? ` sent: ${exchange.sent}` : '',
      exchange.body ? ` got: ${exchange.body}` : '',
    ]),
    ...related.flatMap((each) => [
      relatedText(each),
      ...[causeLine(each), ...(each.notes ?? []), ...detailsOf(each)].map((line) => line && ` ${line}`),
    ]),
    moreMembers ? `+${moreMembers} more in the group` : '',
    sql ? `SQL: ${sql}` : '',
    seedsText(failure),
  ].filter(Boolean);
}
