import { posix } from 'node:path';
import type { LineRange } from '../attribution/lines.ts';
import { splitTestId } from '../attribution/test-ids.ts';
import type { Spot } from './shared-state/callers.ts';
import type { RecordedProject } from './recorded/project.ts';
import type { Reason, Selection } from './selection.ts';
import { isConftest } from './recorded/suite.ts';
import { ALL_LINES } from './recorded/traces.ts';

const HOOK = /^(?:def pytest_\w+|pytest_plugins\b)/m;
const FIXTURE = /^[ \t]*@(?:\w+\.)?fixture\b/m;

/** Selects the tests that a changed place can affect. `cause` is what changed, as `pkg/mod.py::LIMIT`. */
export class TestSelector {
  /** Lines that may do something else than when they were recorded. */
  readonly spots: Spot[] = [];
  private readonly widened = new Set<string>();

  constructor(
    readonly project: RecordedProject,
    readonly selection: Selection,
  ) {}

  /** These lines do something else now. */
  addRunners(path: string, lines: LineRange, reason: Reason): void {
    this.selection.add(this.project.traces.testsRunning(path, lines), reason);
    this.spots.push({ path, lines });
  }

  /** Selects every test that imports a file, directly or not. */
  addImporters(path: string, cause: string): void {
    if (this.widened.has(path)) return;
    const { traces, modules, suite } = this.project;
    const { selection } = this;
    const isCollected = (file: string): boolean =>
      suite.isTestModule(file) || suite.hasTestsIn(file) || isConftest(file);
    const text = `depends on import-time code: ${cause}`;
    const loaded = [...modules.dependents(path)].filter((file) => traces.ranOutside(file, ALL_LINES));
    const unexplained = loaded.some(isCollected)
      ? loaded.find((file) => !isCollected(file) && !modules.isImported(file))
      : loaded[0];
    if (unexplained)
      selection.addEverything(`${cause} changed, and no import statement says who loads ${unexplained}`);
    for (const dependent of modules.dependents(path)) {
      if (this.widened.has(dependent)) continue;
      this.widened.add(dependent);
      const source = traces.source(dependent)?.text ?? '';
      const isLoaded = traces.ranOutside(dependent, ALL_LINES);
      const isPlugin =
        HOOK.test(source) ||
        (FIXTURE.test(source) && !isCollected(dependent) && !modules.isImported(dependent));
      if (isLoaded && isPlugin && !suite.isTestModule(dependent)) {
        selection.addEverything(`${cause} changed, and pytest loads it with the plugin ${dependent}`);
      }
      selection.add(traces.testsRunning(dependent, ALL_LINES), { link: 'imports', text });
      // A file of tests that never ran is not part of the suite.
      if (dependent !== path && !isLoaded && !suite.hasTestsIn(dependent)) continue;
      if (isConftest(dependent)) this.addFolder(dependent, cause);
      else if (isCollected(dependent)) selection.addPlace(dependent, { link: 'imports', text });
    }
    // The recording holds no lines of examples, so their imports are unknown.
    selection.add(suite.doctests(), { link: 'unknown', text: `is a doctest, and may import ${path}` });
  }

  /** Everything in the folder of a `conftest.py` or a package. */
  addFolder(path: string, cause: string): void {
    const folder = posix.dirname(path);
    if (folder === '.') this.selection.addEverything(`${cause} changed, and ${path} applies to every test`);
    else
      this.selection.addPlace(`${folder}/`, {
        link: 'imports',
        text: `depends on import-time code: ${cause}`,
      });
  }

  /** The doctests whose file or docstring may name something. */
  doctestsNaming(name: string): number[] {
    const { suite, traces, recording } = this.project;
    return suite.doctests().filter((test) => {
      const text = traces.source(splitTestId(recording.tests[test]!).path)?.text;
      // The text of a notebook or a text file is not kept. It may use any name but a test's.
      if (text === undefined) return !name.startsWith('test_');
      return new RegExp(String.raw`^\s*(?:>>>|\.\.\.) .*\b${name}\b`, 'm').test(text);
    });
  }

  addDoctestsNaming(name: string, cause: string): void {
    this.selection.add(this.doctestsNaming(name), {
      link: 'uses',
      text: `is a doctest that may use ${cause}`,
    });
  }
}
