import { copyFileSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { withTracer } from '../../../src/trace/tracer.ts';
import { Workspace } from '../../../src/workspace/workspace.ts';
import { checkout, HOME } from '../corpus.ts';
import { interleave, median, table, timed } from '../measure.ts';

const FILE = 'test_workloads.py';
const figureIn = (text) => Number(/figures: ([\d.e-]+)/.exec(text)[1]);

/** Processor time for a recorded step beside PySnooper's, and memory at ten million steps. */
export async function cost() {
  const { python, env } = checkout('marshmallow', 'trace-snooper', ['pysnooper']);
  const root = join(HOME, 'trace', 'workloads');
  mkdirSync(root, { recursive: true });
  copyFileSync(join(import.meta.dirname, 'workloads.py'), join(root, FILE));
  const workspace = Workspace.open(root, { settings: { python } });
  await withTracer(workspace, [FILE], {}, async (tracer) => {
    const rows = [];
    for (const work of ['numbers', 'objects']) {
      const test = `${FILE}::test_cost[${work}]`;
      let steps = 0;
      const samples = await interleave(
        {
          ours: async () => {
            const trace = await tracer.trace(test, { seconds: 60 });
            if (trace.steps.length < trace.count) throw new Error('Some steps were only counted.');
            steps = trace.count;
            return figureIn(trace.failure.message);
          },
          snooper: () =>
            figureIn(
              timed({ root, env: { ...env, SNOOP: '1' } }, [python, '-m', 'pytest', '-q', '--tb=line', test])
                .stdout,
            ),
        },
        3,
      );
      const each = (seconds) => ((1e6 * median(seconds)) / steps).toFixed(1);
      rows.push({ work, steps, 'ours, µs a step': each(samples.ours), PySnooper: each(samples.snooper) });
    }
    table(rows);

    const test = `${FILE}::test_memory`;
    const [plain] = await tracer.outcomes(test);
    const [began, heap] = [performance.now(), process.memoryUsage().rss];
    const trace = await tracer.trace(test, { seconds: 120 });
    table([
      {
        steps: trace.count,
        recorded: trace.steps.length,
        'Python untraced, MB': figureIn(plain.failure.message).toFixed(0),
        'traced, MB': figureIn(trace.failure.message).toFixed(0),
        'Node grew by, MB': ((process.memoryUsage().rss - heap) / 2 ** 20).toFixed(0),
        'untraced, s': plain.seconds.toFixed(1),
        'traced, s': ((performance.now() - began) / 1000).toFixed(1),
      },
    ]);
  }).finally(() => workspace.close());
}
