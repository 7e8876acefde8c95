import { isFailure } from '../../history/run.ts';
import { count } from '../../replies/text/reply.ts';
import { type Advice, adviceFor, type Button, BUTTONS, inEditorWords } from '../advice.ts';
import { withoutIcons } from '../wording.ts';
import { isLoadError, type ProjectState, setUpProblem } from './project-state.ts';

export interface Status {
  /** With VS Code's `$(icons)`. */
  readonly text: string;
  /** For the tooltip. Their buttons also head the menu. */
  readonly notices: readonly Advice[];
  /** What a click does instead of opening the menu. */
  readonly click?: Button;
}

const MOST_LOAD_ERRORS = 3;
const SET_UP_LABELS: Record<string, string> = {
  'no-pytest': 'No pytest',
  'no-python': 'No Python',
  'engine-down': 'Stopped',
};

const plain = (text: string): Advice => ({ text, buttons: [] });

/** What the status bar shows. */
export function statusOf(state: ProjectState, trusted: boolean): Status {
  const { summary, progress, watching, blocked, wasCancelled } = state;
  const problem = setUpProblem(state);
  if (progress) {
    const share = progress.total ? ` ${Math.floor((100 * progress.done) / progress.total)}%` : '';
    return { text: `$(sync~spin) WhoTests: ${withoutIcons(progress.message)}${share}`, notices: [] };
  }
  if (problem && problem.code !== 'untrusted') {
    const label = SET_UP_LABELS[problem.code] ?? 'Cannot run tests';
    return { text: `$(warning) WhoTests: ${label}`, notices: [adviceFor(problem)] };
  }
  if (!summary) return { text: '$(sync~spin) WhoTests', notices: [plain('Starting.')] };

  const { coverage } = summary;
  const running = state.runs.size > 0;
  const failing = [...state.results.values()].filter(isFailure).length;
  const unloaded = state.listed.problems.filter(isLoadError);
  const warnings = [
    ...(blocked ? [adviceFor({ ...blocked, cause: `The continuous run is waiting: ${blocked.cause}` })] : []),
    ...(summary.problem ? [adviceFor(summary.problem)] : []),
    ...(wasCancelled && !running
      ? [{ text: 'The last run was cancelled, so results may be old.', buttons: [BUTTONS.runAffected] }]
      : []),
    ...summary.notes.map(inEditorWords),
  ];
  if (!coverage && !running && !watching && failing + unloaded.length === 0) {
    return {
      text: `$(beaker) WhoTests: ${trusted ? 'Run tests' : 'Restricted'}${summary.problem ? ' $(warning)' : ''}`,
      notices: [plain('No coverage yet.'), ...warnings],
      click: trusted ? BUTTONS.runAll : BUTTONS.trust,
    };
  }
  const parts = [
    `$(${running ? 'sync~spin' : watching ? 'eye' : 'beaker'}) WhoTests`,
    coverage && `${coverage.percent}%`,
    failing > 0 && `$(error) ${failing} failing`,
    unloaded.length + warnings.length > 0 && '$(warning)',
    unloaded.length > 0 && `${count(unloaded.length, 'file')} not loading`,
  ];
  const by = coverage?.tests ? `, by ${count(coverage.tests, 'test')}` : '';
  const more = unloaded.length - MOST_LOAD_ERRORS;
  const notices = [
    coverage && plain(`${coverage.percent}% covered${by}.`),
    failing > 0 && { text: `${count(failing, 'test')} failing.`, buttons: [BUTTONS.tests] },
    ...unloaded.slice(0, MOST_LOAD_ERRORS).map(adviceFor),
    more > 0 && { text: `${count(more, 'more file')} not loading.`, buttons: [BUTTONS.tests] },
    watching && !blocked && plain('Each save runs the tests it affects.'),
    ...warnings,
  ];
  return { text: parts.filter(Boolean).join(' '), notices: notices.filter((notice) => !!notice) };
}
