import { printable } from '../../printable.ts';
import { estimateTokens } from './page.ts';

/** No token is longer than this in practice, which spares us counting a huge text. */
const LONGEST_TOKEN = 12;

/** Cuts the middle out of a text until it fits `budget` tokens: both ends of a value or an id tell most. */
export function fit(text: string, budget: number): string {
  if (text.length <= budget * LONGEST_TOKEN && estimateTokens(text) <= budget) return text;
  const cut = (kept: number): string => {
    const head = text.slice(0, Math.ceil(kept * 0.6)).replace(/[\ud800-\udbff]$/, '');
    const tail = text.slice(text.length - Math.floor(kept * 0.4)).replace(/^[\udc00-\udfff]/, '');
    return `${head}…${tail}`;
  };
  let [low, high] = [0, Math.min(text.length - 1, budget * LONGEST_TOKEN)];
  while (low < high) {
    const middle = (low + high + 1) >> 1;
    if (estimateTokens(cut(middle)) <= budget) low = middle;
    else high = middle - 1;
  }
  return cut(low);
}

/** Shares a budget among texts by weight. What a short one does not need goes to the others. */
export function fitAll(
  parts: readonly (readonly [text: string, weight: number])[],
  budget: number,
): string[] {
  const needs = parts.map(([text, weight], index) => {
    return { text, weight, index, need: estimateTokens(text.slice(0, budget * LONGEST_TOKEN + 1)) };
  });
  let weights = needs.reduce((sum, { weight }) => sum + weight, 0);
  const fitted: string[] = [];
  for (const { text, weight, index, need } of needs.sort((a, b) => a.need / a.weight - b.need / b.weight)) {
    const share = Math.max(0, Math.floor((budget * weight) / weights));
    fitted[index] = text && fit(text, share);
    budget -= Math.min(need, share);
    weights -= weight;
  }
  return fitted;
}

export interface Ranked {
  readonly text: string;
  /** Follows the text, and is never cut. */
  readonly end?: string;
  /** The lowest is served first. */
  readonly rank: number;
  /** The tokens that a long text needs to be of use. */
  readonly least: number;
}

/** Gives each line its least by rank, and then what is left. A line that gets under half of it is empty. */
export function fitByRank(lines: readonly Ranked[], budget: number): string[] {
  const needs = lines.map((line) => {
    return { ...line, need: estimateTokens(line.text.slice(0, budget * LONGEST_TOKEN + 1)), share: 0 };
  });
  const ranked = needs.filter(({ text }) => text).sort((a, b) => a.rank - b.rank);
  for (const line of ranked) {
    const fixed = 2 + estimateTokens(line.end ?? '');
    const share = Math.min(line.need, line.least, budget - fixed);
    if (share < Math.min(line.need, line.least / 2)) continue;
    line.share = share;
    budget -= share + fixed;
  }
  for (const times of [1, Infinity]) {
    for (const line of ranked.filter(({ share }) => share > 0)) {
      const more = Math.min(line.need - line.share, line.least * times, budget);
      line.share += more;
      budget -= more;
    }
  }
  return needs.map(({ text, end = '', share }) => (share > 0 ? fit(text, share) + end : ''));
}

/** One line, without a terminal's control codes. */
export function oneLine(text: string): string {
  return printable(text)
    .split('\n')
    .map((line) => line.trim())
    .filter(Boolean)
    .join(' ');
}

export function duration(seconds: number): string {
  if (seconds < 0.995) return `${Math.round(seconds * 1000)}ms`;
  return `${seconds.toFixed(seconds < 100 ? 1 : 0)}s`;
}
