/** A failure that the user can act on: a stable code, what went wrong, and what to do next. */
export class WhoTestsError extends Error {
  constructor(
    readonly code: string,
    cause: string,
    readonly fix: string,
  ) {
    super(cause);
    this.name = 'WhoTestsError';
  }
}

/** Any thrown value as a WhoTestsError. */
export function explain(error: unknown): WhoTestsError {
  if (error instanceof WhoTestsError) return error;
  if (error instanceof Error && error.name === 'AbortError') {
    return new WhoTestsError('cancelled', 'It was cancelled.', 'Ask again to start over.');
  }
  const cause = error instanceof Error ? error.message : String(error);
  switch (systemCode(error)) {
    case 'ENOSPC':
      return new WhoTestsError('disk-full', cause, 'Free some disk space and try again.');
    case 'EACCES':
    case 'EPERM':
    case 'EROFS':
      return new WhoTestsError('no-permission', cause, 'Check the permissions of that path.');
    default:
      return new WhoTestsError('internal', cause, 'This is a fault in WhoTests: please report it.');
  }
}

/** The operating system's code for a failed call, such as `ENOENT`. */
export function systemCode(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

/** The result of `work`, or undefined when it throws. */
export function attempt<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/** The stable code, the cause, and the next step. */
export function errorText(error: unknown): string {
  const { code, message, fix } = explain(error);
  return `${code}: ${message}\n${fix}`;
}
