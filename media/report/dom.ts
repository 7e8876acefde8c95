export type Child = Node | string | number | false | undefined | readonly Child[];
type Attributes = Record<string, string | number | boolean | undefined>;

/** Children are appended as nodes or as text, never as markup. */
function fill<T extends Element>(element: T, attributes: Attributes, children: readonly Child[]): T {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false)
      element.setAttribute(name, value === true ? '' : String(value));
  }
  const append = (child: Child): void => {
    if (child instanceof Node) element.append(child);
    else if (typeof child === 'object') child.forEach(append);
    else if (child !== undefined && child !== false) element.append(String(child));
  };
  append(children);
  return element;
}

/** Makes an HTML element. If `attributes` is a string, it is the element's class. */
export function h<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes | string = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  const named = typeof attributes === 'string' ? { class: attributes || undefined } : attributes;
  return fill(document.createElement(tag), named, children);
}

export function svg(tag: string, attributes: Attributes, ...children: Child[]): SVGElement {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

export function refill(element: Element, ...children: Child[]): void {
  element.replaceChildren();
  fill(element, {}, children);
}

/** Whether a key was pressed alone, and not into a text field. */
export function isShortcut(event: KeyboardEvent): boolean {
  return !(event.ctrlKey || event.metaKey || event.altKey || event.target instanceof HTMLInputElement);
}
