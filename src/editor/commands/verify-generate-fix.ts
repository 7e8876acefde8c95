import { count } from '../../replies/text/reply.ts';
import { tell } from '../notices.ts';
import type { Project } from '../project.ts';
import type { RequestOf } from '../protocol.ts';
import { isOn } from '../settings.ts';
import { type Commands, type Context, given, projectOf, subjectOf } from './context.ts';

export const verifyGenerateFix: Commands = {
  async verify(context, argument) {
    const { project, element, isTest } = await subjectOf(context, argument, 'definition');
    await verify(context, project, isTest ? { tests: [element] } : { element });
  },

  verifyAll: async (context) => verify(context, await context.projects.choose(), {}),

  async generate(context, argument) {
    const { project, element } = await subjectOf(context, argument, 'definition');
    await project.saveAll();
    const { testCode, testPath, bugs, text } = await project.callWithProgress(
      'Generating tests',
      'generateTests',
      { filePath: element, useAi: useAi() },
    );
    const headline =
      firstLine(text) + (bugs > 0 ? ` See the details for ${count(bugs, 'suspected bug')}.` : '');
    if (!testCode || !testPath) return report(context, headline, text);
    await context.proposals.show('generated', headline, text, [
      { uri: project.uriOf(testPath), after: testCode },
    ]);
  },

  /** Fixes the failure that the command is invoked on, or else all failures. */
  async fix(context, argument) {
    const subject = given(context, argument);
    const project = await projectOf(context, argument);
    await project.saveAll();
    const { files, text } = await project.callWithProgress('Looking for a fix', 'fixCode', {
      tests: subject && [subject.element],
      useAi: useAi(),
    });
    if (files.length === 0) return report(context, firstLine(text), text);
    const changes = files.map(({ path, before, after }) => ({ uri: project.uriOf(path), before, after }));
    await context.proposals.show('suggested fix', firstLine(text), text, changes);
  },

  /** Applies the pending change, then runs the affected tests so that the marks are up to date. */
  async apply(context) {
    const [file] = await context.proposals.apply();
    const project = file && context.projects.of(file.uri);
    if (!project) return;
    const { runs } = context.explorerOf(project);
    if (!runs.watching) await runs.run({ affected: true });
  },

  discard: ({ proposals }) => proposals.discard(),
};

/** Undefined rather than false when the setting is off, so that an environment variable can still turn the model on. */
const useAi = (): true | undefined => isOn('ai.enabled') || undefined;

const firstLine = (text: string): string => text.split('\n', 1)[0]!;

function report({ documents }: Context, headline: string, text: string): void {
  tell(headline, { Details: () => documents.show('Evidence.txt', text) });
}

async function verify(context: Context, project: Project, request: RequestOf<'verify'>): Promise<void> {
  await project.saveAll();
  const text = await project.callWithProgress('Verifying', 'verify', request);
  report(context, firstLine(text), text);
}
