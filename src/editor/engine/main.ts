import { createBirpc } from 'birpc';
import type { Job } from '../../job.ts';
import { provideModel } from '../../model/choose.ts';
import { provideToken } from '../../github/access.ts';
import { lendToTerminals } from '../../runs/pytest-roots.ts';
import { Workspace } from '../../workspace/workspace.ts';
import { type EngineCalls, type HostCalls, Jobs, request, type StreamingJob } from '../protocol.ts';
import { operations } from './operations.ts';

// The editor sets this to run its own binary as Node. The user's tests must not inherit it.
delete process.env.ELECTRON_RUN_AS_NODE;

const PROGRESS_INTERVAL_MS = 100;

type AnyOperation = (workspace: Workspace, request: unknown, job: StreamingJob<unknown>) => unknown;

const jobs = new Jobs();
const host = createBirpc<HostCalls, EngineCalls>(
  {
    call: (job, name, argument) =>
      jobs.run(job, (signal) =>
        (operations[name] as AnyOperation)(workspace, argument, {
          signal,
          onProgress: progressOf(job),
          onEvent: (event) => void host.event(job, event),
        }),
      ),
    cancel: (job) => jobs.cancel(job),
  },
  {
    // A send fails only when the editor has gone, and then we end too.
    post: (message: object) => process.send?.(message, undefined, undefined, () => {}),
    on: (listener) => process.on('message', listener),
    eventNames: ['changed', 'progress', 'event', 'cancel'],
    timeout: -1,
  },
);

function progressOf(job?: number): Job['onProgress'] {
  let last = 0;
  return (progress) => {
    if (Date.now() - last < PROGRESS_INTERVAL_MS) return;
    last = Date.now();
    void host.progress(job, progress);
  };
}

// Untrusted until the editor says otherwise.
const workspace = Workspace.open(process.argv[2]!, { watch: true, trusted: false, onProgress: progressOf() });
workspace.onChange((change) => void host.changed(change));
lendToTerminals(workspace);
provideToken(workspace, (name, { needed }) => host.token(name, needed));
provideModel(workspace, {
  name: "VS Code's language model",
  complete: (messages, signal) => request((job) => host.complete(job, messages), host.cancel, signal),
});

process.on('disconnect', () => {
  jobs.cancelAll();
  void workspace.close().finally(() => process.exit());
});
