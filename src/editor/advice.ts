import { explain } from '../errors.ts';
import { deepestUserFrame, type RunProblem } from '../history/run.ts';
import type { Location } from '../runner/types.ts';

// The engine words its advice for the command line and for agents. This rewords it for a person in the editor.

/** A command to offer. It is called with the project, and with `location` if there is one. */
export interface Button {
  readonly label: string;
  readonly command: string;
  readonly location?: Location;
}

export interface Advice {
  readonly text: string;
  readonly buttons: readonly Button[];
}

const button = (label: string, name: string): Button => ({ label, command: `whotests.${name}` });

export const BUTTONS = {
  runAll: button('Run All Tests', 'runAll'),
  runAffected: button('Run Affected Tests', 'runAffected'),
  health: button('Show Test Health', 'showHealth'),
  verifyAll: button('Verify All Tests', 'verifyAll'),
  doctor: button('Check Set-up', 'doctor'),
  interpreter: button('Select Interpreter', 'selectInterpreter'),
  settings: button('Open Settings', 'openSettings'),
  model: button('Choose Model', 'chooseModel'),
  tests: button('Show Tests', 'showExplorer'),
  debugger: button('Show the Extension', 'showDebugger'),
  restart: button('Restart', 'restart'),
  log: button('Show Log', 'showLog'),
  trust: button('Manage Trust', 'manageTrust'),
};

/** By error code: its buttons, and where the engine's fix is of no use here, what to say instead. */
const BY_CODE: Record<string, { readonly buttons: readonly Button[]; readonly fix?: string }> = {
  untrusted: { buttons: [BUTTONS.trust], fix: '' },
  'no-coverage': { buttons: [BUTTONS.runAll], fix: '' },
  'no-pytest': { buttons: [BUTTONS.interpreter, BUTTONS.doctor] },
  'no-python': { buttons: [BUTTONS.interpreter, BUTTONS.doctor] },
  'usage-error': { buttons: [BUTTONS.settings] },
  'no-tests': { buttons: [BUTTONS.doctor] },
  'unknown-test': { buttons: [BUTTONS.tests], fix: '' },
  'no-passing-test': { buttons: [BUTTONS.tests] },
  'no-debugger': { buttons: [BUTTONS.debugger] },
  'engine-stopped': { buttons: [BUTTONS.log] },
  'engine-down': { buttons: [BUTTONS.restart, BUTTONS.log] },
  internal: { buttons: [BUTTONS.log] },
};

/** Advice that names one of these is replaced by its button. */
const MENTIONS: readonly (readonly [RegExp, Button?])[] = [
  [/`whotests doctor`/, BUTTONS.doctor],
  [/`whotests run`|\brun_tests\b|--cov-context=test`/, BUTTONS.runAll],
  [/`whotests verify`|\bverify_tests\b/, BUTTONS.verifyAll],
  [/\bwhotests\.ai\.model\b/, BUTTONS.model],
  [/`whotests health|\stest_health\b(?!\.py)/, BUTTONS.health],
  [/\bWHOTESTS_PYTHON\b/, BUTTONS.interpreter],
  [/`whotests (list|failure)`|\b(list_tests|get_failure)\b/, BUTTONS.tests],
  [/`whotests |\s--(write|json|force|last-failed)\b|\b(cursor|kind|run_id)=/],
  [/\b(tests_covering|get_coverage|generate_tests|(source|test)_code|file_path|budget_seconds|use_ai)\b/],
];

const namesOtherClient = (text: string): boolean => MENTIONS.some(([pattern]) => pattern.test(text));

/** A fix or a note, without the clauses that are meant for a terminal or an agent. */
export function inEditorWords(text: string): Advice {
  const sentences = text.split(/(?<=[^\s.]\.)\s+(?=[A-Z])/).flatMap((sentence) => {
    const clauses = sentence.split(/(?=, or |; |: |, and )/);
    const first = clauses.findIndex(namesOtherClient);
    return first < 0 ? sentence : first === 0 ? [] : `${clauses.slice(0, first).join('')}.`;
  });
  return {
    text: sentences
      .join(' ')
      .replace(/\b([Aa])sk again\b/g, (_, a) => (a === 'A' ? 'Try again' : 'try again')),
    buttons: MENTIONS.flatMap(([pattern, offered]) => (offered && pattern.test(text) ? offered : [])),
  };
}

export function adviceFor({ code, cause, fix, failure }: RunProblem): Advice {
  const known = Object.hasOwn(BY_CODE, code) ? BY_CODE[code] : undefined;
  const { text, buttons } = inEditorWords(known?.fix ?? fix);
  const frame = failure && deepestUserFrame(failure);
  const place = frame && {
    ...button('Go to Error', 'goTo'),
    location: { path: frame.path, line: frame.line },
  };
  return {
    text: `${cause} ${text}`.trim(),
    buttons: [...new Set([...(place ? [place] : []), ...(known?.buttons ?? []), ...buttons])],
  };
}

export function problemOf(error: unknown): RunProblem {
  const { code, message: cause, fix } = explain(error);
  return { code, cause, fix };
}
