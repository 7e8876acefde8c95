/** The candidates whose key looks most like `wanted`, best first; none that share too little with it. */
export function nearest<T>(
  wanted: string,
  candidates: Iterable<T>,
  keyOf: (candidate: T) => string,
  most = 3,
): T[] {
  const target = pairsOf(wanted);
  const scored: [number, T][] = [];
  for (const candidate of candidates) {
    const pairs = pairsOf(keyOf(candidate));
    const shared = [...pairs].filter((pair) => target.has(pair)).length;
    const score = (2 * shared) / (pairs.size + target.size);
    if (score >= 0.3) scored.push([score, candidate]);
  }
  return scored
    .sort((a, b) => b[0] - a[0])
    .slice(0, most)
    .map(([, candidate]) => candidate);
}

/** The text's pairs of adjacent letters, ignoring their order, so that two swapped letters still match well. */
function pairsOf(text: string): Set<string> {
  const letters = [...`^${text.toLowerCase()}$`];
  return new Set(letters.slice(1).map((letter, i) => [letters[i], letter].sort().join('')));
}
