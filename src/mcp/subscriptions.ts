import { hashOf } from '../hash.ts';
import type { Workspace } from '../workspace/workspace.ts';
import { readResource } from './resources.ts';

/** One client's subscriptions. It hears of a resource only when the answer is a different one. */
export class Subscriptions {
  readonly #answers = new Map<string, string>();
  readonly #stop: () => void;
  #checking: Promise<void> = Promise.resolve();
  #queued = false;

  constructor(
    private readonly workspace: Workspace,
    private readonly notify: (uri: string) => Promise<void>,
  ) {
    this.#stop = workspace.onChange(() => this.#queueCheck());
  }

  /** A resource without an answer yet may be subscribed to: its first answer is a change. */
  async add(uri: string): Promise<void> {
    this.#answers.set(uri, await this.#answer(uri));
    this.#queueCheck();
  }

  remove(uri: string): void {
    this.#answers.delete(uri);
  }

  dispose(): void {
    this.#stop();
    this.#answers.clear();
  }

  #queueCheck(): void {
    if (this.#queued) return;
    this.#queued = true;
    this.#checking = this.#checking.then(async () => {
      this.#queued = false;
      for (const uri of [...this.#answers.keys()]) {
        const answer = await this.#answer(uri);
        if (!this.#answers.has(uri) || this.#answers.get(uri) === answer) continue;
        this.#answers.set(uri, answer);
        await this.notify(uri).catch(() => {});
      }
    });
  }

  #answer(uri: string): Promise<string> {
    return readResource(this.workspace, uri).then((answer) => hashOf(JSON.stringify(answer)), String);
  }
}
