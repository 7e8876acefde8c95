import { withoutParameters } from '../attribution/test-ids.ts';
import { getOrMake } from '../grouped.ts';
import { Permissions } from './permissions.ts';
import type { Catalog, Prepared } from './protocol.ts';
import type { WorkerProcess } from './worker-process.ts';

/** How a job gets its session fixtures. What tests do outside their process depends on it. */
export interface Way {
  /** The job is forked after this plan's fixtures. Without one, it sets them up itself. */
  readonly plan?: number;
  /** The databases of which it gets copies. */
  readonly catalog: Catalog | null;
  readonly permissions: Permissions;
  /** Each job sets its session up as it does under pytest, on the project's own databases. */
  readonly isPlain?: true;
  /** It needs the set-up's files in their places, which only one job at a time can have. */
  alone: boolean;
}

/** The session fixtures that a worker sets up once, each plan of them when a trial first needs it. */
export class PreparedSessions {
  readonly plain: Way = { isPlain: true, catalog: null, permissions: new Permissions(), alone: false };
  /** Why jobs must repeat a set-up, for the first one of which that is so. */
  whyRepeated = '';
  private readonly planOf = new Map<string, number>();
  private readonly prepared = new Map<number, Promise<Prepared>>();
  private readonly ways = new Map<number, Way>();
  /** Jobs set their session up themselves, on a copy of the migrated database. */
  private migrated: Way | undefined;

  constructor(
    private readonly process: WorkerProcess,
    plans: readonly (readonly string[])[],
  ) {
    plans.forEach((tests, plan) => tests.forEach((test) => this.planOf.set(test, plan)));
  }

  /** The ways that may suit these tests, the quickest first, and the seconds of set-up that each leaves to a job. */
  async waysFor(tests: readonly string[]): Promise<{ way: Way; seconds: number }[]> {
    const wanted = new Map<number, string>();
    for (const test of this.planOf.size > 0 ? tests : []) {
      const plan = this.planOf.get(withoutParameters(test));
      if (plan !== undefined && !wanted.has(plan)) wanted.set(plan, test);
    }
    const plans = await Promise.all([...wanted].map(([plan, test]) => this.prepare(plan, test)));
    const all = plans.reduce((sum, { seconds }) => sum + seconds, 0);
    const forked = plans
      .filter(({ ready }) => ready)
      .sort((a, b) => b.seconds - a.seconds)
      .map(({ plan, seconds }) => ({ way: this.ways.get(plan)!, seconds: all - seconds }));
    return [...forked, ...[this.migrated ?? [], this.plain].flat().map((way) => ({ way, seconds: all }))];
  }

  private prepare(plan: number, test: string): Promise<Prepared> {
    return getOrMake(this.prepared, plan, async () => {
      const prepared = await this.process.prepare(plan, test);
      const { ready, why, alone, catalog } = prepared;
      const hasMigrated = Object.keys(catalog?.migrated ?? {}).length > 0;
      if (hasMigrated) this.migrated ??= { catalog, permissions: new Permissions(), alone: false };
      const own = hasMigrated || catalog?.addresses.length ? catalog : (this.migrated?.catalog ?? null);
      if (ready) this.ways.set(plan, { plan, catalog: own, permissions: new Permissions(), alone });
      this.whyRepeated ||= why;
      return prepared;
    });
  }
}
