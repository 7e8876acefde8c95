/**
 * The fewest of `earlier` that still make a test misbehave when they run before it, in their order.
 * `spoils` must hold for all of `earlier` and not for none. One culprit takes about log2(n) calls.
 */
export async function findPolluters(
  earlier: readonly string[],
  spoils: (before: readonly string[]) => Promise<boolean>,
): Promise<string[]> {
  const needed: string[] = [];
  let candidates = earlier;
  while (candidates.length > 0) {
    // The shortest start of the candidates that is enough ends in a test that cannot be left out.
    let [low, high] = [1, candidates.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (await spoils([...candidates.slice(0, middle), ...needed])) high = middle;
      else low = middle + 1;
    }
    needed.unshift(candidates[low - 1]!);
    candidates = candidates.slice(0, low - 1);
    if (candidates.length > 0 && (await spoils(needed))) break;
  }
  return needed;
}
