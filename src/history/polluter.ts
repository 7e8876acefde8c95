/**
 * The fewest of `earlier` that still make a test misbehave when they run before it, in their order.
 * `breaksTest` must hold for all of `earlier` and not for none. One culprit takes about log2(n) calls.
 */
export async function findPolluters(
  earlier: readonly string[],
  breaksTest: (before: readonly string[]) => Promise<boolean>,
): Promise<string[]> {
  const needed: string[] = [];
  let candidates = earlier;
  while (candidates.length > 0) {
    // Find the shortest prefix of the candidates that still causes it. Its last test is one of the causes.
    let [low, high] = [1, candidates.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (await breaksTest([...candidates.slice(0, middle), ...needed])) high = middle;
      else low = middle + 1;
    }
    needed.unshift(candidates[low - 1]!);
    candidates = candidates.slice(0, low - 1);
    if (candidates.length > 0 && (await breaksTest(needed))) break;
  }
  return needed;
}
