export interface Tally {
  readonly statements: number;
  readonly covered: number;
  readonly branches: number;
  readonly coveredBranches: number;
}

export function sumOf(tallies: readonly Tally[]): Tally {
  const total = (key: keyof Tally) => tallies.reduce((sum, tally) => sum + tally[key], 0);
  return {
    statements: total('statements'),
    covered: total('covered'),
    branches: total('branches'),
    coveredBranches: total('coveredBranches'),
  };
}

/** Statements and branches count alike, as in `coverage report`. Nothing to cover is 100. */
export function percentOf({ statements, covered, branches, coveredBranches }: Tally): number {
  return statements + branches === 0 ? 100 : (100 * (covered + coveredBranches)) / (statements + branches);
}

/** Rounds as `coverage report` does: halves to even, and never to 0 or 100 unless it is exactly that. */
export function displayPercent(percent: number, precision: number): string {
  const step = 10 ** -precision;
  if (percent > 0 && percent < step) return step.toFixed(precision);
  if (percent < 100 && percent > 100 - step) return (100 - step).toFixed(precision);
  const digits = percent.toFixed(precision + 30);
  const isHalfAboveEven = /[02468]\.?50{29}$/.test(digits);
  return isHalfAboveEven ? digits.slice(0, -30).replace(/\.$/, '') : percent.toFixed(precision);
}
