import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';

const read = (path) => {
  try {
    return readFileSync(path, 'utf8');
  } catch {
    return '';
  }
};

/**
 * Runs a whole command. Gives its wall time, and the peak memory of its processes: of the largest, and of
 * those that live at one time added up. Pages that they share are counted for each. Linux only.
 */
export async function timedTree({ root, env }, [program, ...args]) {
  const started = performance.now();
  const child = spawn(program, args, { cwd: root, env, stdio: 'ignore' });
  let [largest, total] = [0, 0];
  const timer = setInterval(() => {
    const family = [child.pid];
    for (const pid of family) family.push(...(read(`/proc/${pid}/task/${pid}/children`).match(/\d+/g) ?? []));
    const peaks = family.map((pid) => (/VmHWM:\s*(\d+)/.exec(read(`/proc/${pid}/status`))?.[1] ?? 0) / 1024);
    largest = Math.max(largest, ...peaks);
    total = Math.max(
      total,
      peaks.reduce((sum, peak) => sum + peak),
    );
  }, 25);
  const [status] = await once(child, 'exit');
  clearInterval(timer);
  if (status > 1) throw new Error(`${args.join(' ')} ended with status ${status} in ${root}`);
  return { seconds: (performance.now() - started) / 1000, largest, total, status };
}
