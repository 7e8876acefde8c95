// A place in the report is the URL's fragment, so that it can be bookmarked and sent.

export interface Route {
  readonly view: string;
  /** A folder, a file or a test. */
  readonly subject: string;
  readonly options: URLSearchParams;
}

export function hrefOf(
  view: string,
  subject = '',
  options: Record<string, string | number | undefined> = {},
): string {
  const given = Object.entries(options).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, String(value)]],
  );
  const query = new URLSearchParams(given).toString();
  const path = encodeURIComponent(subject.toWellFormed()).replaceAll('%2F', '/').replaceAll('%3A', ':');
  return `#${view}${path && `/${path}`}${query && `?${query}`}`;
}

export function routeOf(href: string): Route {
  const [, view, subject = '', query] = /^#?([^/?]*)(?:\/([^?]*))?(?:\?(.*))?/.exec(href)!;
  try {
    return { view: view || 'map', subject: decodeURIComponent(subject), options: new URLSearchParams(query) };
  } catch {
    return routeOf('');
  }
}

// An editor's tab has no Back button and no history of its own, so the page keeps both.
const earlier: string[] = [];
let current = location.hash;

/** Puts the place in the address bar. Some frames forbid that, and the report works there all the same. */
export function remember(href: string, how: 'pushState' | 'replaceState'): void {
  current = href;
  try {
    history[how](null, '', href);
  } catch (error) {
    if (!(error instanceof DOMException)) throw error;
  }
}

export function go(href: string): void {
  earlier.push(current);
  show(href);
}

export const canGoBack = (): boolean => earlier.length > 0;

export function goBack(): void {
  const href = earlier.pop();
  if (href !== undefined) show(href);
}

function show(href: string): void {
  remember(href, 'pushState');
  dispatchEvent(new CustomEvent('route', { detail: href }));
}
