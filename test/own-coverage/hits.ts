import { appendFileSync } from 'node:fs';

const seen = new Set();

export function hit(place) {
  if (seen.has(place)) return;
  seen.add(place);
  appendFileSync('hits.log', `${place}\n`);
}
