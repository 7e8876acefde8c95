// The report's page shares a few modules with us, and has no files.
const fs = globalThis.process?.getBuiltinModule('node:fs');
const seen = new Set();

export function hit(place) {
  if (seen.has(place)) return;
  seen.add(place);
  fs?.appendFileSync('hits.log', `${place}\n`);
}
