import { resolve } from 'node:path';
import { checkout } from './corpus.ts';
import { table } from './measure.ts';
import { bugs } from './trace/bugs.ts';
import { compare } from './trace/compare.ts';
import { cost } from './trace/cost.ts';
import { speed } from './trace/speed.ts';
import { suspects } from './trace/suspects.ts';
import { values } from './trace/values.ts';

const OF_CORPUS = { values, speed, suspects, compare };
const PARTS = [...Object.keys(OF_CORPUS), 'cost'];

/** `trace [values | speed | suspects | compare | cost] [project…]`, or `trace bugs CLONE…` */
export default async function (words) {
  const rows = [];
  if (words[0] === 'bugs') {
    for (const clone of words.slice(1)) rows.push(await bugs(resolve(clone)));
    return table(rows);
  }
  const [parts, names] = [true, false].map((wanted) =>
    words.filter((word) => PARTS.includes(word) === wanted),
  );
  for (const part of parts.length > 0 ? parts : PARTS) {
    if (part === 'cost') {
      await cost();
      continue;
    }
    for (const name of names.length > 0 ? names : ['marshmallow', 'click', 'jinja2', 'boltons'])
      rows.push({ project: name, ...(await OF_CORPUS[part](checkout(name, 'trace'))) });
    table(rows.splice(0));
  }
}
