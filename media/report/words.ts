import type { State } from '../../src/report/data.ts';

/** From best to worst. Each has a symbol too, for readers who cannot tell the colours apart. */
export const STATES: Record<State, { label: string; sign: string; meaning: string }> = {
  checked: { label: 'Checked', sign: '✓', meaning: 'Tests noticed every change tried' },
  'partly-checked': { label: 'Partly checked', sign: '◐', meaning: 'Some changes go unnoticed' },
  executed: { label: 'Executed', sign: '●', meaning: 'Tests run it; not yet verified' },
  'import-only': { label: 'Import only', sign: '–', meaning: 'Runs on import, in no test' },
  unknown: { label: 'Not recorded', sign: '?', meaning: 'Written since the tests ran' },
  'pseudo-tested': { label: 'Pseudo-tested', sign: '▲', meaning: 'Its body can go and tests pass' },
  untested: { label: 'Untested', sign: '○', meaning: 'No test runs it' },
};

export const QUICK = { label: 'Checked at quick depth', sign: '✓', meaning: 'Only a few changes were tried' };

export const ALL_STATES = Object.keys(STATES) as State[];

export const number = (n: number): string => n.toLocaleString('en');

export function count(n: number, noun: string, plural = `${noun}s`): string {
  return `${number(n)} ${n === 1 ? noun : plural}`;
}

/** Never 100% with something left to cover, nor 0% with something covered. */
export function share(part: number, whole: number): string {
  if (part === whole) return '100%';
  return `${part === 0 ? 0 : Math.min(99, Math.max(1, Math.round((100 * part) / whole)))}%`;
}

export function duration(milliseconds: number): string {
  if (milliseconds < 1) return '<1 ms';
  return milliseconds < 999.5 ? `${Math.round(milliseconds)} ms` : `${(milliseconds / 1000).toFixed(1)} s`;
}

export function moment(time: number): string {
  return new Date(time).toLocaleString(undefined, { dateStyle: 'medium', timeStyle: 'short' });
}

export const lastName = (path: string): string => path.slice(path.lastIndexOf('/') + 1);
export const dotted = (name: string): string => name.replaceAll('::', '.');
