import type { Recording } from '../../attribution/recording.ts';
import { ImportGraph } from '../../python/modules/import-graph.ts';
import type { SourceTree } from '../../python/structure-types.ts';
import { Suite } from './suite.ts';
import { Traces } from './traces.ts';

/** The project as it was recorded. Each view of it is built on first use. */
export class RecordedProject {
  readonly traces: Traces;
  readonly suite: Suite;
  private graph?: ImportGraph;

  /** `paths` are the Python files of today, which imports may name though the recording does not. */
  constructor(
    readonly recording: Recording,
    private readonly sources: SourceTree,
    private readonly paths: readonly string[],
    testFiles?: ReadonlySet<string>,
  ) {
    this.traces = new Traces(recording, sources);
    this.suite = new Suite(recording.tests, testFiles);
  }

  get modules(): ImportGraph {
    return (this.graph ??= new ImportGraph(
      [...this.recording.files.keys(), ...this.paths],
      (path) => this.traces.source(path) ?? this.sources.read(path),
    ));
  }
}
