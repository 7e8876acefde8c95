import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import { askOnce, pathFrom } from '../runner/channel.ts';
import { childEnvironment } from '../runner/child-environment.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { wantsFence } from '../runner/sandbox.ts';
import { removeLeftovers } from '../store/leftovers.ts';
import type { Event, Request, SandboxSetup, Stages, Subject } from './protocol.ts';

/** What Python needs to start and to find its packages. Any other variable may be a secret. */
const HARMLESS =
  /^(PATH|PATHEXT|HOME|USER(NAME|PROFILE)?|LOGNAME|(LOCAL)?APPDATA|SYSTEM(ROOT|DRIVE)|WINDIR|COMSPEC|TMPDIR|TE?MP|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|PYTHON(PATH|HOME|UTF8|USERBASE|NOUSERSITE)|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+|DJANGO_SETTINGS_MODULE)$/i;

export interface Conditions {
  /** When the process is ended from outside. */
  readonly limitSeconds: number;
  readonly hashSeed?: number;
  readonly timeZone?: string;
}

/** The process ended without an answer: the user's code ended or froze it. */
export interface Crash {
  readonly crashed: true;
  /** Whether it had got past importing the module. */
  readonly imported: boolean;
}

/** Also removes the folders of processes that were killed. */
function makeScratch(): string {
  removeLeftovers(tmpdir(), 'whotests-generate-');
  return realpathSync(mkdtempSync(join(tmpdir(), `whotests-generate-${process.pid}-`)));
}

/** A temporary folder, and the guarded Python processes that work in it. */
export class GeneratorRunner {
  readonly #scratch = makeScratch();
  /** Why the sandbox has no kernel fence, once a process has said so. */
  unfenced = '';

  constructor(
    readonly interpreter: Interpreter,
    readonly subject: Subject,
    readonly signal: AbortSignal | undefined,
  ) {}

  async run<Name extends keyof Stages>(
    stage: Name,
    request: Stages[Name]['request'],
    { limitSeconds, hashSeed = 0, timeZone = 'UTC' }: Conditions,
  ): Promise<Stages[Name]['result'] | Crash> {
    this.signal?.throwIfAborted();
    const timeout = AbortSignal.timeout(Math.ceil(limitSeconds * 1000));
    // The project's fixtures need the environment that its tests have.
    const isWithFixtures = stage === 'application';
    const variables = isWithFixtures ? [] : Object.keys(childEnvironment(this.interpreter));
    const withheld = variables.filter((name) => !HARMLESS.test(name));
    const { interpreter } = this;
    const sandbox: SandboxSetup = {
      keptVariables: HARMLESS.source,
      scratch: this.#scratch,
      root: pathFrom(interpreter.directory, interpreter.root),
      fence: wantsFence(),
    };
    const { messages, exit, lastLines } = await askOnce<Event>(interpreter, ['whotests_generate'], {
      request: { ...this.subject, ...request, ...sandbox, stage } satisfies Request,
      signal: this.signal ? AbortSignal.any([this.signal, timeout]) : timeout,
      // A custom command may need its variables to reach Python at all, so there Python drops them itself.
      env: {
        ...(interpreter.custom ? {} : Object.fromEntries(withheld.map((name) => [name, undefined]))),
        PYTHONHASHSEED: String(hashSeed),
        ...(isWithFixtures ? {} : { TZ: timeZone }),
      },
    });
    if (exit.error) {
      const cause = `${interpreter.command[0]} could not be started: ${exit.error}`;
      throw new WhoTestsError('no-python', cause, 'Name an interpreter with WHOTESTS_PYTHON.');
    }
    this.signal?.throwIfAborted();

    for (const message of messages) {
      if (message.event === 'sandboxed') this.unfenced = message.unfenced;
      if (message.event === 'answer') return message.result;
      if (message.event === 'refusal') throw new WhoTestsError(message.code, message.cause, message.fix);
    }
    const imported = messages.some(({ event }) => event === 'imported');
    if (timeout.aborted || messages.length > 0) return { crashed: true, imported };
    const cause = `Python ended before the search began: ${lastLines(3)}`;
    throw new WhoTestsError(
      'no-python',
      cause,
      'Run `whotests doctor`. Generation needs Python 3.9 or later.',
    );
  }

  dispose(): Promise<void> {
    return rm(this.#scratch, { recursive: true, force: true, maxRetries: 3 }).catch(() => {});
  }
}
