// The messages of test generation. src/plugin/whotests_generate/cases/protocol.py declares the same ones.

/** Lines `first` to `last` replaced by `text`. It can only show in a test that runs `line`. */
export interface MutantText {
  readonly id: number;
  readonly line: number;
  readonly first: number;
  readonly last: number;
  readonly text: string;
}

/** A call that an existing test made, as source, and the imports that this source needs. */
export interface SeenCall {
  readonly text: string;
  readonly imports: Imports;
}

/** The statement that binds each name. */
export type Imports = Readonly<Record<string, string>>;

/**
 * What says that a test's expectation is right. `pinned`: nothing; it records today's output.
 * `model`: a model's reading of the code.
 */
export type Basis = 'doctest' | 'raises' | 'pinned' | 'model';

/** A candidate test. Python alone reads its other fields. */
export interface Draft {
  readonly definition: string;
  readonly basis: Basis;
  readonly lines: readonly number[];
  readonly kills: readonly number[];
}

export interface SuspectedBug {
  readonly definition: string;
  readonly line: number;
  /** What the code contradicts; or that it crashes on a request that it should refuse. */
  readonly kind: 'doctest' | 'annotation' | 'crash';
  readonly problem: string;
}

export interface BlockedCall {
  /** Empty when the import did it. */
  readonly definition: string;
  readonly kind: 'write' | 'network' | 'database' | 'process';
  readonly detail: string;
}

/** What every stage is told. */
export interface Subject {
  readonly module: string;
  readonly source: string;
  /** Relative to the interpreter's directory. Null when the source is all there is. */
  readonly path: string | null;
  readonly importRoot: string;
  /** Where the tests would go, which decides what ruff asks of them. */
  readonly testPath: string;
  /** The processor time that importing it may take. */
  readonly importSeconds: number;
  /** The first and last line to be tested, when that is not the whole module. */
  readonly focus: readonly [number, number] | null;
  /** The `sandbox-allow` setting. */
  readonly allow: readonly string[];
  /** Statements that no existing test runs. */
  readonly wantedLines: readonly number[];
}

export interface SandboxSetup {
  /** A regular expression for the environment variables that the user's code may see. */
  readonly keptVariables: string;
  readonly scratch: string;
  /** The workspace, where the paths of `allow` start. */
  readonly root: string;
  readonly fence: boolean;
}

export type Request = Subject & SandboxSetup & { stage: keyof Stages } & Stages[keyof Stages]['request'];

export type Event =
  | { event: 'hello' | 'imported' }
  | { event: 'sandboxed'; unfenced: string }
  | { event: 'answer'; result: Stages[keyof Stages]['result'] }
  | { event: 'refusal'; code: string; cause: string; fix: string };

export interface Stages {
  /** Tests with the project's fixtures, found and confirmed in one session of pytest. */
  application: {
    request: {
      /** The user's own pytest arguments. */
      args: readonly string[];
      /** The folder of the sandbox's locks. */
      turns: string;
      testFiles: readonly string[];
      supportFiles: readonly string[];
      applicationFiles: readonly string[];
      mutants: readonly MutantText[];
      edgeCases: boolean;
      seconds: number;
    };
    result: {
      code: string;
      tests: { name: string; definition: string; lines: number[]; kills: number[] }[];
      /** The views and the functions that use the database, with the functions that those call. */
      taken: string[];
      dropped: number;
      notes: string[];
    } & Pick<Stages['search']['result'], 'bugs' | 'blocked' | 'survivors' | 'reasons' | 'exhausted'>;
  };
  search: {
    request: {
      mutants: readonly MutantText[];
      seen: readonly SeenCall[];
      edgeCases: boolean;
      seed: number;
      seconds: number;
    };
    result: {
      drafts: Draft[];
      imports: Imports;
      bugs: SuspectedBug[];
      blocked: BlockedCall[];
      /** Places in the code, as Python numbers them. A test that runs one would pin a suspected bug. */
      suspectProbes: number[];
      /** Mutants that the best drafts were all seen to pass. One that hangs, or was not tried, is not among them. */
      survivors: number[];
      /** For each definition that should have a test, why it may have none. */
      reasons: Record<string, string>;
      /** Whether Python finds the module without our help. */
      importable: boolean;
      /** The search had nothing more to try before its time was up. */
      exhausted: boolean;
    };
  };
  checkModelTests: {
    request: {
      proposal: string;
      imports: Imports;
      mutants: readonly MutantText[];
      suspectProbes: readonly number[];
    };
    result: { drafts: Draft[]; imports: Imports; rejected: Record<string, string> };
  };
  replay: {
    request: { drafts: readonly Draft[]; imports: Imports };
    result: { failed: number[] };
  };
  confirm: {
    request: {
      drafts: readonly Draft[];
      imports: Imports;
      /** Confirmed tests that are to be in the same file. */
      alongside: string;
      order: 'written' | 'reversed' | 'shuffled';
    };
    result: {
      code: string;
      /** `drafts` and `failed` are indexes into the request's drafts. */
      tests: { name: string; drafts: number[]; cases: number; lines: number[] }[];
      failed: number[];
      /** Why pytest could not run the file. */
      broken: string;
    };
  };
}
