import { expect, it } from 'vitest';
import { suspectsOf } from '../../src/repair/suspects/find-suspects.ts';
import { traceLeads } from '../../src/repair/suspects/leads.ts';
import { runTests } from '../../src/runs/run-tests.ts';
import { withTracer } from '../../src/trace/tracer.ts';
import { open } from '../support/covered.ts';
import { project } from '../support/project.ts';
import { PYTHON } from '../support/python.ts';

it('puts the line that made the wrong value first, among lines that the same tests run', async () => {
  const p = project({
    'box.py': `
      def area(w, h):
          return w * h

      def edge(w, h):
          return 2 * w + h

      def describe(w, h):
          return {"area": area(w, h), "edge": edge(w, h)}
    `,
    'test_box.py': `
      from box import describe

      def test_small():
          assert describe(3, 5) == {"area": 15, "edge": 16}
    `,
  });
  const workspace = open(p, { settings: { python: PYTHON } });
  const { results } = await runTests(workspace);
  const leads = await withTracer(workspace, [results[0].id], {}, (tracer) => traceLeads(tracer, results, 30));
  expect((await suspectsOf(workspace, results))[0].source).not.toBe('return 2 * w + h');
  expect((await suspectsOf(workspace, results, leads))[0].source).toBe('return 2 * w + h');
});
