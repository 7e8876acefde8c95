/** Drops a leading line break and the indentation that all lines share. */
export function dedent(text) {
  const body = text.replace(/^\n/, '').replace(/[ ]+$/, '');
  const margin = Math.min(...[...body.matchAll(/^ *(?=\S)/gm)].map(([spaces]) => spaces.length));
  return Number.isFinite(margin) ? body.replace(new RegExp(`^ {0,${margin}}`, 'gm'), '') : body;
}
