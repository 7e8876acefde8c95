import type { Diagnosis, Finding, RootDiagnosis } from '../runs/doctor.ts';
import { count, lines, type Reply } from './text/reply.ts';

const MOST_FINDINGS = 10;

export function doctorReply(diagnosis: Diagnosis): Reply {
  const { roots, attribution, findings } = diagnosis;
  const all = [...findings, ...roots.flatMap((root) => root.findings)];
  const faults = all.filter(({ warning }) => !warning).length;
  const warnings = all.length > faults ? `, with ${count(all.length - faults, 'warning')}` : '';
  const text = lines(
    faults > 0 ? `${count(faults, 'problem')} found${warnings}.` : `Ready to run tests${warnings}.`,
    ...findings.map(findingLine),
    ...roots.map(rootLines),
    attribution
      ? `Attribution: ${count(attribution.tests, 'test')}, ${count(attribution.files, 'file')}`
      : 'Attribution: none yet. `whotests run` records it.',
  );
  return { text, data: diagnosis, unable: faults > 0 };
}

function rootLines(root: RootDiagnosis): string {
  const { directory, interpreter, versions, plugins, recorder, warmRunner, sandbox, tests, findings } = root;
  const body = lines(
    interpreter &&
      `Python${versions ? ` ${versions.python}` : ''}: ${interpreter.command.join(' ')} (from ${interpreter.origin})`,
    versions && `pytest ${versions.pytest}${plugins?.length ? `, with ${plugins.join(', ')}` : ''}`,
    recorder && `Recorder: ${recorder}. Warm runner: ${warmRunner}.`,
    sandbox && sandboxLine(sandbox),
    ...findings.slice(0, MOST_FINDINGS).map(findingLine),
    findings.length > MOST_FINDINGS && `+${findings.length - MOST_FINDINGS} more: use --json`,
  );
  const heading = `pytest root ${directory}${tests === undefined ? '' : `: ${count(tests, 'test')}`}`;
  return lines(heading, body.replace(/^/gm, '  '));
}

function sandboxLine({ fence, why, allow }: NonNullable<RootDiagnosis['sandbox']>): string {
  const layers = fence
    ? 'audit hook and kernel fence (seccomp).'
    : `audit hook only, so C code and other programs are not watched. No kernel fence: ${why}.`;
  return `Sandbox: ${layers}${allow.length > 0 ? ` It allows ${allow.join(', ')}.` : ''}`;
}

function findingLine({ cause, fix, warning }: Finding): string {
  return `${warning ? 'Warning' : 'Problem'}: ${cause} ${fix}`;
}
