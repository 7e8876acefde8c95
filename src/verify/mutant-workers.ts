import { leaseWorker } from '../runs/worker-leases.ts';
import { pytestRoots } from '../runs/pytest-roots.ts';
import type { Workspace } from '../workspace/workspace.ts';

/** Starts the workers ahead of their first mutant. With `many`, also start what import-time mutants need. */
export async function warmWorkers(
  workspace: Workspace,
  lanes: number | undefined,
  many: boolean,
): Promise<void> {
  for (const root of await pytestRoots(workspace)) {
    const lease = await leaseWorker(workspace, root, lanes, true);
    if (many) lease.worker.expectFresh();
    lease.release();
  }
}
