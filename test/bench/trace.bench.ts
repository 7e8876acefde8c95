import { checkout } from './corpus.ts';
import { table } from './measure.ts';
import { cost } from './trace/cost.ts';
import { speed } from './trace/speed.ts';
import { suspects } from './trace/suspects.ts';
import { values } from './trace/values.ts';

const PARTS = ['values', 'speed', 'cost', 'suspects'];

/** `trace [values | speed | cost | suspects] [project…]` */
export default async function (words) {
  const [parts, names] = [
    words.filter((word) => PARTS.includes(word)),
    words.filter((word) => !PARTS.includes(word)),
  ];
  for (const part of parts.length > 0 ? parts : PARTS) {
    if (part === 'cost') {
      await cost();
      continue;
    }
    const rows = [];
    for (const name of names.length > 0 ? names : ['marshmallow', 'click', 'jinja2', 'boltons'])
      rows.push({ project: name, ...(await { values, speed, suspects }[part](checkout(name, 'trace'))) });
    table(rows);
  }
}
