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
