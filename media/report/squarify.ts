export interface Box {
  readonly x: number;
  readonly y: number;
  readonly width: number;
  readonly height: number;
}

/**
 * Tiles a box with one rectangle for each item, of an area in proportion to its weight. Strips are laid
 * along the shorter side, and each takes items for as long as that makes its worst rectangle more square.
 */
export function squarify<T>(items: readonly T[], weigh: (item: T) => number, box: Box): [T, Box][] {
  const weighed = items.map((item) => ({ item, weight: weigh(item) })).filter(({ weight }) => weight > 0);
  weighed.sort((a, b) => b.weight - a.weight);
  let { x, y, width, height } = box;
  if (width <= 0 || height <= 0) return [];
  const scale = (width * height) / weighed.reduce((total, { weight }) => total + weight, 0);
  const areas = weighed.map(({ weight }) => weight * scale);
  const tiles: [T, Box][] = [];
  for (let start = 0, end = 1; start < areas.length; start = end++) {
    const side = Math.min(width, height);
    const worst = (area: number, smallest: number): number =>
      Math.max((side * side * areas[start]!) / (area * area), (area * area) / (side * side * smallest));
    let area = areas[start]!;
    while (end < areas.length && worst(area + areas[end]!, areas[end]!) <= worst(area, areas[end - 1]!))
      area += areas[end++]!;
    const [thickness, upright] = [area / side, width >= height];
    for (let i = start, offset = 0; i < end; i++) {
      const length = areas[i]! / thickness;
      const tile = upright
        ? { x, y: y + offset, width: thickness, height: length }
        : { x: x + offset, y, width: length, height: thickness };
      tiles.push([weighed[i]!.item, tile]);
      offset += length;
    }
    if (upright) [x, width] = [x + thickness, width - thickness];
    else [y, height] = [y + thickness, height - thickness];
  }
  return tiles;
}
