import type { CoveringTest } from '../attribution/attribution.ts';
import { splitTestId } from '../attribution/test-ids.ts';

// Names and messages come from the user's project. These escape them wherever VS Code would read them as markup.

/** In Markdown, where icons are on as well: no link, command, emphasis, HTML or icon survives. */
export function escapeMarkdown(text: string): string {
  return withoutIcons(text.replace(/\s+/g, ' ')).replace(/[!-/:-@[-`{-~]/g, '\\$&');
}

/** In the labels of quick picks, lenses and the status bar, where `$(name)` is an icon. */
export function withoutIcons(text: string): string {
  return text.replaceAll('$(', '$\u200b(');
}

/** In notifications, where `[label](command:…)` is a link. */
export function unlinked(text: string): string {
  return text.replaceAll('](', ']\u200b(');
}

/** The address that runs a command, in Markdown or in a webview. */
export function commandUri(command: string, argument: unknown): string {
  // VS Code decodes the query twice, and Markdown would end the link at a parenthesis.
  const json = JSON.stringify([argument]).replaceAll('%', '\\u0025');
  const query = encodeURIComponent(json).replace(/[()]/g, (mark) => (mark === '(' ? '%28' : '%29'));
  return `command:${command}?${query}`;
}

/** A Markdown link that runs a command. `label` is Markdown. */
export function commandLink(label: string, command: string, argument: unknown): string {
  return `[${label}](${commandUri(command, argument)})`;
}

export function testName(id: string): string {
  const { path, name, parameters } = splitTestId(id);
  return name ? name + parameters : path;
}

/** The file of `pkg/mod.py::name` or `pkg/mod.py:15-30`. */
export const pathOfElement = (element: string): string => element.replace(/:(:.*|[\d-]+)$/s, '');

/** `Cart::total` as Python spells it. */
export const dotted = (name: string): string => name.replaceAll('::', '.');

/** How a test comes to run some code, unless it is in its own body. */
export function roleText({ roles }: CoveringTest): string | undefined {
  if (roles.includes('run')) return undefined;
  return roles[0] === 'indirect' ? 'through a shared fixture' : `in ${roles[0]}`;
}
