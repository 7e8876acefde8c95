/** Calls `action` once calls have paused for `milliseconds`. It must handle its own errors. */
export function debounce(action: () => unknown, milliseconds: number): (() => void) & { dispose(): void } {
  let timer: NodeJS.Timeout | undefined;
  const call = (): void => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
  return Object.assign(call, { dispose: () => clearTimeout(timer) });
}
