import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { REPOSITORY } from '../support/python.ts';

const FOLDER = join(REPOSITORY, 'media/marks');
const MARKS = readdirSync(FOLDER).map((name) => [name, readFileSync(join(FOLDER, name), 'utf8')]);
const COLOUR = /#[\da-f]{6}/g;
/** The editor in VS Code's light, dark and high-contrast themes. */
const BACKGROUNDS = ['#ffffff', '#1f1f1f', '#000000'];

/** As WCAG 2 defines it. */
function contrast(...colours) {
  const [darker, lighter] = colours
    .map((colour) => colour.match(/\w\w/g).map((hex) => parseInt(hex, 16) / 255))
    .map((parts) => parts.map((part) => (part <= 0.04045 ? part / 12.92 : ((part + 0.055) / 1.055) ** 2.4)))
    .map(([red, green, blue]) => 0.2126 * red + 0.7152 * green + 0.0722 * blue)
    .sort((a, b) => a - b);
  return (lighter + 0.05) / (darker + 0.05);
}

test('no two marks differ by colour alone', () => {
  expect(new Set(MARKS.map(([, svg]) => svg.replace(COLOUR, ''))).size).toBe(MARKS.length);
});

test.each(MARKS)('%s has a contrast of 3 to 1 on every background', (_, svg) => {
  for (const colour of svg.match(COLOUR)) {
    for (const background of BACKGROUNDS) expect(contrast(colour, background)).toBeGreaterThanOrEqual(3);
  }
});
