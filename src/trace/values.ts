import type { Value } from './trace.ts';

const BRACKETS: Readonly<Record<string, string>> = { list: '[]', tuple: '()', set: '{}', dict: '{}' };
/** A part is not worth showing in fewer characters than this. */
const NARROWEST = 12;

/** A value on one line of about `width` characters. */
export function show(value: Value, width = 80): string {
  const { kind, type, text, parts, size } = value;
  switch (kind) {
    case 'plain':
    case 'secret':
      return shortened(text, Math.max(width, 40));
    case 'text':
      return shortened(text, Math.max(width, 2 * NARROWEST)) + (size ? ` (${size} long)` : '');
    case 'opaque':
      return `<${type}>`;
    case 'raised':
      return `raises ${show(parts[0]![1], width)}`;
    case 'table':
      return showTable(value, width);
    case 'array': {
      const room = width - type.length - text.length - 4;
      return `${type}(${text}${room >= NARROWEST && parts.length > 0 ? `: [${joined(value, room)}]` : ''})`;
    }
    case 'object':
    case 'error':
      return `${type}(${joined(value, width - type.length - 2)})`;
    default: {
      const [open, close] = BRACKETS[type] ?? BRACKETS[kind]!;
      if (type === 'set' && size === 0) return 'set()';
      const name = type in BRACKETS ? '' : type;
      const inner = joined(value, width - name.length - 2);
      return `${name}${open}${inner}${type === 'tuple' && size === 1 && parts.length === 1 ? ',' : ''}${close}`;
    }
  }
}

/** Keeps both ends. */
export function shortened(text: string, width: number): string {
  if (text.length <= width) return text;
  const head = Math.ceil((width - 1) * 0.7);
  const tail = text.slice(text.length - (width - 1 - head));
  return `${text.slice(0, head).replace(/[\ud800-\udbff]$/, '')}…${tail.replace(/^[\udc00-\udfff]/, '')}`;
}

/** As many parts as fit, and how many are left out. Of an object, public fields that hold something come first. */
function joined({ kind, parts, size = parts.length }: Value, width: number): string {
  const isObject = kind === 'object';
  const rank = ([name, part]: Value['parts'][number]) =>
    2 * Number(name.startsWith('_')) + Number(isEmpty(part)) + 3 * Number(isInert(part));
  const all = parts.map(([name, part]) => `${name}=${show(part, NARROWEST)}, `).join('');
  const ordered = isObject && all.length > width ? parts.toSorted((a, b) => rank(a) - rank(b)) : parts;
  const shown: string[] = [];
  let left = width;
  for (const [place, [name, part]] of ordered.entries()) {
    const isIndex = /^\d+$/.test(name);
    if (kind === 'list' && name !== String(place)) break;
    const label = kind === 'dict' ? `${shortened(name, 30)}: ` : isIndex && !isObject ? '' : `${name}=`;
    const others = Math.min(ordered.length - place - 1, 2);
    const text =
      label + show(part, Math.max(NARROWEST, left - label.length - others * Math.max(NARROWEST, left / 4)));
    if (text.length > left + (place === 0 ? NARROWEST * 2 : 0)) break;
    shown.push(text);
    left -= text.length + 2;
  }
  const more = size - shown.length;
  if (more <= 0) return shown.join(', ');
  if (isObject || kind === 'error') return [...shown, '…'].join(', ');
  return [...shown, shown.length > 0 ? `+${more}` : `${more} item${more === 1 ? '' : 's'}`].join(', ');
}

const isEmpty = ({ text, size }: Value): boolean => size === 0 || text === 'None' || text === "''";

/** It has nothing to show: a function, a class, a module, or an object of which nothing was kept. */
export const isInert = ({ kind, text }: Value): boolean =>
  kind === 'opaque' || (kind === 'plain' && /^<(function|method|class|module)\b/.test(text));

/** `DataFrame(240 rows × 2 columns: id int64, price float64, 3 missing; 0: (1, 2.5), …)` */
function showTable({ type, text, parts, size = 0 }: Value, width: number): string {
  const [columns, ...rows] = parts.map(([, part]) => part.parts);
  const described = (columns ?? []).map(([name, { text }]) => `${name} ${text.replace(/, (.*)/, ' ($1)')}`);
  const missing = described.filter((each) => each.endsWith('missing)'));
  let shown = `${type}(${text}`;
  const header = [described, missing]
    .map((some) => some.join(', '))
    .find((each) => shown.length + each.length < width + NARROWEST);
  if (!header) return `${shown})`;
  shown += `: ${header}`;
  if (header !== described.join(', ')) return `${shown}, …)`;
  let count = 0;
  for (const cells of rows) {
    const values = cells.map(([, cell]) => show(cell, 24)).join(', ');
    const row = `${count === 0 ? '; ' : ', '}${parts[count + 1]![0]}: ${cells.length > 1 ? `(${values})` : values}`;
    if (shown.length + row.length > width) break;
    shown += row;
    count++;
  }
  return `${shown}${count > 0 && count < size ? ', …' : ''})`;
}

/** Whether two copies are the same, as far as they were kept. They may be of different traces. */
export function isSame(a: Value | undefined, b: Value | undefined): boolean {
  if (a === b || !a || !b) return a === b;
  return (
    a.type === b.type &&
    a.text === b.text &&
    a.size === b.size &&
    a.parts.length === b.parts.length &&
    a.parts.every(([name, part], i) => name === b.parts[i]![0] && isSame(part, b.parts[i]![1]))
  );
}
