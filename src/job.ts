/** What a caller hands to work that may take a while. */
export interface Job {
  readonly signal?: AbortSignal;
  readonly onProgress?: (progress: Progress) => void;
}

export interface Progress {
  readonly message: string;
  readonly done: number;
  readonly total?: number;
}
