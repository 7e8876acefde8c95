import { isFailure } from '../history/run.ts';
import type { WatchEvent } from '../runs/watch/watch-tests.ts';
import { problemText } from './text/cause.ts';
import { oneLine } from './text/fit.ts';
import type { Reply } from './text/reply.ts';
import { runReply } from './run.ts';

/** With this many tests still to run, the first failure is worth telling before the run ends. */
const LONG_RUN = 20;

/** Turns a watch's events into replies. Their data says in `event` what each is. */
export function watchReplies(print: (reply: Reply) => void): (event: WatchEvent) => void {
  let left = 0;
  let failed = false;
  let announced = false;
  const say = (event: string, text: string, data: object = {}): void => {
    print({ text: `[${new Date().toTimeString().slice(0, 8)}] ${text}`, data: { event, ...data } });
  };
  return (event) => {
    if (event.kind === 'begin') [left, failed] = [0, false];
    else if (event.kind === 'collected') left += event.tests.length;
    else if (event.kind === 'result' && --left >= LONG_RUN && !failed && isFailure(event.result)) {
      failed = true;
      say('failure', `${oneLine(event.result.id)} failed; ${left} to go`, event.result);
    } else if (
      event.kind === 'end' &&
      (event.run.ending !== 'cancelled' || event.run.results.some(isFailure))
    ) {
      const { text, data } = runReply(event.run, { terminal: true });
      say('run', text, data);
    } else if (event.kind === 'blocked') say('blocked', problemText(event.problem, 300), event.problem);
    else if (event.kind === 'idle' && event.unaffected) {
      const { text, data } = runReply(event.unaffected, { terminal: true });
      say('run', text, data);
    }
    if (event.kind === 'idle' && !announced) say('watching', 'Watching for changes. Ctrl+C ends it.');
    announced ||= event.kind === 'idle';
  };
}
