import { explain } from '../../errors.ts';

/** The stable code, the cause, and the next step. */
export function errorText(error: unknown): string {
  const { code, message, fix } = explain(error);
  return `${code}: ${message}\n${fix}`;
}
