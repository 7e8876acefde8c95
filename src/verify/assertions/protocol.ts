// What a job is asked about assertions, and answers. whotests_trace/assertions/protocol.py explains the same.

export interface Edit {
  readonly path: string;
  readonly line: number;
  readonly replaces: boolean;
  readonly text: string;
}

export interface Request {
  readonly edit: Edit | null;
}

export interface Place {
  readonly line: number;
  readonly replaces: boolean;
  readonly indent: string;
  readonly facts: Readonly<Record<string, number>>;
}

export interface Observation {
  readonly path: string;
  readonly tests: readonly string[];
  readonly places: readonly Place[];
  readonly readClock: readonly string[];
  readonly usedSets: boolean;
}

export interface Answer {
  readonly observations: readonly Observation[];
  readonly isEdited: boolean;
}
