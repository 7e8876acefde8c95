import { mkdtempSync, realpathSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { WhoTestsError } from '../errors.ts';
import type { Interpreter } from '../runner/interpreter.ts';
import { spawnPython } from '../runner/process.ts';
import { wantsFence } from '../runner/sandbox.ts';
import { removeLeftovers } from '../store/leftovers.ts';
import type { Stages, Subject } from './protocol.ts';

/** What Python needs to start and to find its packages. Any other variable may be a secret. */
const HARMLESS =
  /^(PATH|PATHEXT|HOME|USERPROFILE|APPDATA|SYSTEMROOT|WINDIR|COMSPEC|TMPDIR|TE?MP|LANG|LC_\w+|(DY)?LD_LIBRARY_PATH|PYTHON(PATH|HOME|UTF8|USERBASE|NOUSERSITE)|VIRTUAL_ENV|CONDA_PREFIX|PYENV_\w+|DJANGO_SETTINGS_MODULE)$/i;

export interface Conditions {
  /** When the process is ended from outside. */
  readonly limitSeconds: number;
  readonly hashSeed?: number;
  readonly timeZone?: string;
}

/** The process ended without an answer: the user's code ended or froze it. */
export interface Crash {
  readonly crashed: 'timeout' | 'ended';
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
    const withheld = Object.keys(process.env).filter((name) => !HARMLESS.test(name));
    const child = spawnPython(this.interpreter, ['-m', 'whotests_generate'], {
      signal: this.signal ? AbortSignal.any([this.signal, timeout]) : timeout,
      // A custom command may need its variables to reach Python at all, so there Python drops them itself.
      env: {
        ...(this.interpreter.custom ? {} : Object.fromEntries(withheld.map((name) => [name, undefined]))),
        PYTHONHASHSEED: String(hashSeed),
        TZ: timeZone,
      },
    });
    const keptVariables = HARMLESS.source;
    const root = relative(this.interpreter.directory, this.interpreter.root) || '.';
    const sandbox = { keptVariables, scratch: this.#scratch, root, fence: wantsFence() };
    child.stdin.end(`${JSON.stringify({ ...this.subject, ...request, ...sandbox, stage })}\n`);
    let [output, errors] = ['', ''];
    child.stdout.setEncoding('utf8').on('data', (text: string) => (output += text));
    child.stderr.setEncoding('utf8').on('data', (text: string) => (errors = (errors + text).slice(-2000)));
    await new Promise((resolve, reject) => {
      child.on('close', resolve).on('error', (error) => {
        const cause = `${this.interpreter.command[0]} could not be started: ${error.message}`;
        reject(new WhoTestsError('no-python', cause, 'Name an interpreter with WHOTESTS_PYTHON.'));
      });
    });
    this.signal?.throwIfAborted();

    this.unfenced = /^\{"unfenced": "(.*)"\}$/m.exec(output)?.[1] ?? this.unfenced;
    const answer = /^\{"(result|refusal)": .*\}$/m.exec(output)?.[0];
    if (answer) {
      const { result, refusal } = JSON.parse(answer) as {
        result: Stages[Name]['result'];
        refusal?: { code: string; cause: string; fix: string };
      };
      if (refusal) throw new WhoTestsError(refusal.code, refusal.cause, refusal.fix);
      return result;
    }
    const imported = output.includes('{"imported"');
    if (timeout.aborted) return { crashed: 'timeout', imported };
    if (output.includes('{"started"')) return { crashed: 'ended', imported };
    const cause = `Python ended before the search began: ${errors.trim().split('\n').slice(-3).join(' ')}`;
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
