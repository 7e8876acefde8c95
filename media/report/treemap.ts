import type { ReportFile, State } from '../../src/report/data.ts';
import { h, refill } from './dom.ts';
import { badge, classOf, finding } from './parts.ts';
import { filesOf, isFolder, sum, type Folder, type FunctionInFile, type Report } from './report.ts';
import { go, hrefOf } from './routes.ts';
import { squarify, type Box } from './squarify.ts';
import { dotted, lastName, share } from './words.ts';

const LABEL_HEIGHT = 18;
const ARROWS: Record<string, [number, number]> = {
  ArrowLeft: [-1, 0],
  ArrowRight: [1, 0],
  ArrowUp: [0, -1],
  ArrowDown: [0, 1],
};

const weightOf = (file: ReportFile): number => sum(file.functions, ({ statements }) => statements);
const position = ({ x, y, width, height }: Box): string => {
  const [left, top] = [Math.round(x), Math.round(y)];
  return `left:${left}px;top:${top}px;width:${Math.round(x + width) - left}px;height:${Math.round(y + height) - top}px`;
};

/** Folders, files and functions as nested rectangles, sized by statements and coloured by verdict. */
export function treemap(report: Report, folder: Folder, only: State | undefined): HTMLElement {
  const tiles = h('div', {
    class: 'tiles',
    role: 'group',
    'aria-label': 'Map of the files. The arrow keys move between them.',
  });
  const tip = h('div', { class: 'tip', hidden: true });
  const cells = new WeakMap<EventTarget, FunctionInFile>();

  function drawFolder(parent: Folder, area: Box): HTMLElement[] {
    return squarify(parent.children, (child) => sum(filesOf(child), weightOf), area).flatMap(
      ([child, outer]) => {
        const gap = isFolder(child) ? 5 : 3;
        const box = {
          ...outer,
          width: Math.max(1, outer.width - gap),
          height: Math.max(1, outer.height - gap),
        };
        const top = box.width > 56 && box.height > 50 ? LABEL_HEIGHT : 0;
        if (!isFolder(child)) return drawFile(child, box, top);
        const name = `${child.path.slice(parent.path.length).replace(/^\//, '')}/`;
        const label = h(
          'a',
          {
            class: 'folder-label',
            href: hrefOf('map', child.path),
            tabindex: -1,
            style: position({ ...box, height: top }),
          },
          name,
        );
        const inside = drawFolder(child, {
          x: box.x,
          y: box.y + top,
          width: box.width + 3,
          height: box.height - top + 3,
        });
        return top ? [label, ...inside] : inside;
      },
    );
  }

  function drawFile(file: ReportFile, box: Box, top: number): HTMLElement {
    const inner = { x: 0, y: top, width: box.width + 1, height: box.height - top + 1 };
    const functions = squarify(file.functions, ({ statements }) => statements, inner).map(([fn, tile]) => {
      const shape = { ...tile, width: Math.max(1, tile.width - 1), height: Math.max(1, tile.height - 1) };
      const faded = only && fn.state !== only ? ' faded' : '';
      const [name = '', owner] = fn.name.split('::').reverse();
      const fits = tile.width > Math.min(58, name.length * 6.5 + 10) && tile.height > 24;
      const gap =
        fn.missed > 0 &&
        fn.missed < fn.statements &&
        fn.state !== 'unknown' &&
        h('span', { class: 'gap', style: `height:${(100 * fn.missed) / fn.statements}%` });
      const cell = h(
        'span',
        { class: `cell paint ${classOf(fn)}${faded}`, style: position(shape) },
        gap,
        fits && name,
        fits && tile.height > 40 && owner && h('small', '', owner),
      );
      cells.set(cell, { file, fn });
      return cell;
    });
    const label = `${file.path}, ${share(file.covered, file.total)} covered`;
    const attributes = {
      class: 'tile',
      href: hrefOf('file', file.path),
      tabindex: -1,
      'aria-label': label,
      style: position(box),
    };
    return h('a', attributes, top > 0 && h('span', 'file-label', lastName(file.path)), functions);
  }

  function showTip(x: number, y: number, ...content: (Node | string)[]): void {
    refill(tip, content);
    tip.hidden = false;
    tip.style.left = `${Math.max(4, Math.min(x + 14, innerWidth - tip.offsetWidth - 20))}px`;
    tip.style.top = `${y + 18 + tip.offsetHeight > innerHeight ? y - tip.offsetHeight - 10 : y + 18}px`;
  }

  tiles.onpointermove = ({ target, clientX, clientY }) => {
    const placed = cells.get(target!);
    tip.hidden = !placed;
    if (!placed) return;
    const { file, fn } = placed;
    showTip(
      clientX,
      clientY,
      h('code', '', dotted(fn.name)),
      h('small', '', `${file.path}:${fn.line}`),
      h('div', '', badge(fn), ' ', finding(report, placed)),
    );
  };
  tiles.onpointerleave = () => (tip.hidden = true);
  tiles.addEventListener('focusout', () => (tip.hidden = true));
  tiles.addEventListener('focusin', ({ target }) => {
    const tile = target as HTMLElement;
    const { left, bottom } = tile.getBoundingClientRect();
    if (tile.matches('.tile:focus-visible')) showTip(left - 14, bottom - 12, tile.ariaLabel!);
  });
  tiles.onclick = (event) => {
    const placed = cells.get(event.target!);
    if (!placed || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    event.stopPropagation();
    go(hrefOf('file', placed.file.path, { line: placed.fn.line }));
  };
  tiles.onkeydown = (event) => {
    const [from, direction] = [event.target as HTMLElement, ARROWS[event.key]];
    if (!direction || event.altKey) return;
    event.preventDefault();
    const next = neighbour(from, [...tiles.querySelectorAll<HTMLElement>('.tile')], direction);
    if (!next) return;
    [from.tabIndex, next.tabIndex] = [-1, 0];
    next.focus();
  };

  new ResizeObserver(() => {
    refill(
      tiles,
      drawFolder(folder, { x: 0, y: 0, width: tiles.clientWidth + 3, height: tiles.clientHeight + 3 }),
    );
    tiles.querySelector('.tile')?.setAttribute('tabindex', '0');
  }).observe(tiles);
  return h('div', 'treemap', tiles, tip);
}

/** The tile closest to the middle of one edge of `from`, among those beyond that edge. */
function neighbour(
  from: HTMLElement,
  all: readonly HTMLElement[],
  [dx, dy]: [number, number],
): HTMLElement | undefined {
  const here = from.getBoundingClientRect();
  const [x, y] = [here.left + (here.width * (1 + dx)) / 2, here.top + (here.height * (1 + dy)) / 2];
  const distance = (tile: HTMLElement): number => {
    const { left, right, top, bottom } = tile.getBoundingClientRect();
    const beyond = dx > 0 ? left >= x : dx < 0 ? right <= x : dy > 0 ? top >= y : bottom <= y;
    return beyond ? Math.hypot(Math.max(left - x, 0, x - right), Math.max(top - y, 0, y - bottom)) : Infinity;
  };
  const distances = all.map(distance);
  const least = Math.min(...distances);
  return least === Infinity ? undefined : all[distances.indexOf(least)];
}
