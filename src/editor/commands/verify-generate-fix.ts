import type { Project } from '../project.ts';
import type { RequestOf } from '../protocol.ts';
import { isOn } from '../settings.ts';
import { type Commands, type Context, given, projectOf, subjectOf } from './context.ts';

export const verifyGenerateFix: Commands = {
  async verify(context, argument) {
    const { project, element, isTest } = await subjectOf(context, argument, 'definition');
    await verify(context, project, isTest ? { tests: [element] } : { element });
  },

  verifyAll: async (context, argument) => verify(context, await projectOf(context, argument), {}),

  async generate(context, argument) {
    const { project, element } = await subjectOf(context, argument, 'definition');
    await project.saveAll();
    const { testCode, testPath, page } = await project.callWithProgress('Generating tests', 'generateTests', {
      filePath: element,
      useAi: useAi(),
    });
    if (!testCode || !testPath) return context.evidence.announce(page, project);
    await context.proposals.show({
      title: 'generated',
      headline: page.headline,
      files: [{ uri: project.uriOf(testPath), after: testCode }],
      showDetails: () => context.evidence.show(page, project),
    });
  },

  /** Fixes the failure that the command is invoked on, or else all failures. */
  async fix(context, argument) {
    const subject = given(context, argument);
    const project = await projectOf(context, argument);
    await project.saveAll();
    const { files, page } = await project.callWithProgress('Looking for a fix', 'fixCode', {
      tests: subject && [subject.element],
      useAi: useAi(),
    });
    if (files.length === 0) return context.evidence.announce(page, project);
    await context.proposals.show({
      title: 'suggested fix',
      headline: page.headline,
      files: files.map(({ path, before, text }) => ({ uri: project.uriOf(path), before, after: text })),
      showDetails: () => context.evidence.show(page, project),
      writeBytes: () => project.call('applyFix', { files }),
    });
  },

  /** Applies the pending change, then runs the affected tests so that the marks are up to date. */
  async apply(context) {
    const [file] = await context.proposals.apply();
    const project = file && context.projects.of(file.uri);
    if (project && !project.state.watching) await context.explorerOf(project).runs.run({ affected: true });
  },

  discard: ({ proposals }) => proposals.discard(),
};

/** Undefined rather than false when the setting is off, so that an environment variable can still turn the model on. */
const useAi = (): true | undefined => isOn('ai.enabled') || undefined;

async function verify(context: Context, project: Project, request: RequestOf<'verify'>): Promise<void> {
  await project.saveAll();
  const page = await project.callWithProgress('Verifying', 'verify', request, { evenIfCancelled: true });
  context.evidence.announce(page, project);
}
