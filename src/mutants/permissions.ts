import { splitTestId } from '../attribution/test-ids.ts';
import type { Block, Trial, TrialResult } from './trial.ts';

/** What one job may do. The rules are those of src/plugin/whotests_sandbox/learned.py. */
export interface Terms {
  /** Null for unchanged code, which may do anything, and says what it did. */
  readonly rules: readonly string[] | null;
  /** No other job runs meanwhile, and the files that it changes are put back. */
  readonly alone: boolean;
  /** The addresses of the servers on which it has databases of its own, and what their names start with. */
  readonly own: readonly string[];
}

export const LEARNING: Terms = { rules: null, alone: true, own: [] };

const IMPORT = '';
const CONTROL_SECONDS = 60;
/** The fence checks what a program does, so starting one changes nothing by itself. */
const NEEDS_NO_TURN = /^program /;
const SERVER = /^(connect|database|allowed (connect|use)) /;
/** A file that is named after a UUID. */
const RANDOM_FILE = /^file .*[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12}[^/\\]*$/;
const SQLITE_SIDE_FILES = ['-journal', '-wal', '-shm'];

/** What each test does outside its scratch folder when the code is unchanged. */
export class Permissions {
  private readonly byTest = new Map<string, Set<string>>();
  private readonly byTrial = new Map<string, Set<string>>();

  termsFor({ tests }: Trial, more: readonly string[] = []): Terms {
    const known = this.byTest.size === 0 ? [] : [IMPORT, ...tests].flatMap((test) => [...this.of(test)]);
    const rules = [...new Set([...known, ...more])];
    return { rules, alone: rules.some((rule) => !NEEDS_NO_TURN.test(rule)), own: [] };
  }

  usesServer(trial: Trial): boolean {
    return this.termsFor(trial).rules!.some((rule) => SERVER.test(rule));
  }

  /** Takes in a run of unchanged code. A name that the same run did not use before is taken to vary. */
  learn({ tests, fresh, collectAll, again }: Trial, result: TrialResult): TrialResult {
    const key = JSON.stringify([tests, fresh, collectAll, again]);
    const before = this.byTrial.get(key);
    for (const { asked, rule, wider } of result.observed) {
      const varies = RANDOM_FILE.test(rule) || (before && !before.has(rule));
      this.add(asked, varies ? (wider ?? rule) : rule);
    }
    this.byTrial.set(key, before ?? new Set(result.observed.map(({ rule }) => rule)));
    return result;
  }

  /** For tests that reach something which the user allows. */
  takeTurns({ tests }: Trial, { action }: Block): void {
    for (const test of tests.length > 0 ? tests : [IMPORT]) this.add(test, `allowed ${action}`);
  }

  private of(test: string): Iterable<string> {
    return this.byTest.get(test) ?? [];
  }

  private add(test: string, rule: string): void {
    this.byTest.set(test, (this.byTest.get(test) ?? new Set<string>()).add(rule));
  }
}

/** If SQLite files are all that make a job take turns: those files, and its terms once it has copies of them. */
export function withSqliteCopies(terms: Terms): { terms: Terms; sqliteFiles: string[] } {
  const rules = terms.alone ? (terms.rules ?? []) : [];
  const main = rules.filter((rule) => SQLITE_SIDE_FILES.every((side) => rules.includes(rule + side)));
  const copied = new Set(main.flatMap((rule) => [rule, ...SQLITE_SIDE_FILES.map((side) => rule + side)]));
  const rest = rules.filter((rule) => !copied.has(rule));
  if (main.length === 0 || rest.some((rule) => !NEEDS_NO_TURN.test(rule))) return { terms, sqliteFiles: [] };
  return {
    terms: { ...terms, rules: rest, alone: false },
    sqliteFiles: main.map((rule) => rule.slice('file '.length)),
  };
}

/** As much of a trial as ran, with unchanged code. */
export function controlOf(trial: Trial, { importing, outcomes }: TrialResult): Trial {
  const ran = [...new Set(outcomes.map(({ asked }) => asked))];
  // An id that selects nothing has its file collected, and runs no test.
  const files = [...new Set(trial.tests.map((test) => `${splitTestId(test).path}::`))];
  return {
    changes: [],
    tests: importing ? [...ran, ...files] : ran,
    fresh: importing !== undefined,
    collectAll: trial.collectAll ?? false,
    explain: trial.explain ?? false,
    // A test that hangs without the change must not hold a search for a patch up.
    limit: (test) => Math.min(CONTROL_SECONDS, 4 * (trial.limit?.(test) ?? CONTROL_SECONDS)),
  };
}
