import { readOutline, type Outline } from './outline.ts';

/** Characters of source whose outlines are kept: about 50 MB of memory. */
const BUDGET = 4_000_000;
const outlines = new Map<string, Outline>();
let kept = 0;
/** The texts that saves have replaced lately. Comparisons with the recording need only the last few. */
const replaced = new Set<string>();
const REPLACED_KEPT = 8;

/** The outline of a text, from memory when it was needed lately. */
export function outlineOf({ text }: { readonly text: string }): Outline {
  let outline = outlines.get(text);
  if (outline) outlines.delete(text);
  else {
    outline = readOutline(text);
    kept += text.length;
    for (const oldest of outlines.keys()) {
      if (kept <= BUDGET) break;
      forget(oldest);
    }
  }
  outlines.set(text, outline);
  return outline;
}

/** Says that a save has replaced a text, so that a long session does not fill the budget with old versions. */
export function markReplaced(text: string): void {
  replaced.delete(text);
  replaced.add(text);
  for (const oldest of replaced) {
    if (replaced.size <= REPLACED_KEPT) break;
    replaced.delete(oldest);
    forget(oldest);
  }
}

function forget(text: string): void {
  if (outlines.delete(text)) kept -= text.length;
}
