/**
 * A file pattern of coverage.py's as the source of a regular expression over paths with forward slashes.
 * These are not shell globs: a star that is the whole first or last segment crosses folders.
 */
export function globSource(pattern: string): string {
  const segments = pattern.replaceAll('\\', '/').split('/');
  if (segments.length === 1) segments.unshift('**');
  const last = segments.length - 1;
  return segments
    .map((segment, i) => {
      const stars = /^\*+$/.test(segment);
      if (i === last) return stars ? '.*' : segmentSource(segment);
      return segment === '**' || (stars && i === 0) ? '(?:.*/)?' : `${segmentSource(segment)}/`;
    })
    .join('');
}

function segmentSource(segment: string): string {
  return segment.replace(/\[[^\]]+\]|\*+|\W/g, (piece) => {
    if (piece.startsWith('*')) return '[^/]*';
    if (piece === '?') return '[^/]';
    return piece.length > 1 && isClass(piece) ? piece : piece.replace(/\W/g, '\\$&');
  });
}

/** False for a range that runs backwards, such as `[my-app]`, which is then matched as literal text. */
function isClass(piece: string): boolean {
  return [...piece.matchAll(/([^[])-([^\]])/g)].every(([, from, to]) => from! <= to!);
}
