import assert from 'node:assert/strict';
import { click, NOTIFICATION, PICK, sees, type } from './screen.ts';
import { command, open, page, uriOf } from './stage.ts';

/** What the stand-in for GitHub holds. */
async function onHub(path) {
  const { GITHUB_SERVER_URL, GH_TOKEN } = process.env;
  const headers = { authorization: `token ${GH_TOKEN}` };
  return (await fetch(`${GITHUB_SERVER_URL}/api/v3/repos/acme/bank/${path}`, { headers })).json();
}

async function planPullRequest() {
  await open('bank/tests/test_bank.py');
  const done = command('whotests.createPullRequest');
  await type('Which repository?', 'acme/bank');
  await click(PICK, /^bank\.py/);
  await sees(PICK, 'Add tests for bank.py, into main');
  return { done };
}

export const sharing = {
  async 'opens a pull request only once the user has agreed to its plan'() {
    const declined = await planPullRequest();
    await page.keyboard.press('Escape');
    await declined.done;
    assert.deepEqual(await onHub('pulls'), []);
    await planPullRequest();
    await click(PICK, 'Create the pull request');
    await sees(NOTIFICATION, /^Opened pull request #1.*It adds tests\/test_bank\.py/);
    assert.deepEqual(
      (await onHub('pulls')).map(({ number }) => number),
      [1],
    );
  },

  async "comments the last run's results, and says what is wrong with a number"() {
    await open('bank/bank.py');
    await command('whotests.runAll', { folder: uriOf('bank').toString(), element: '.' });
    for (const [number, said] of [
      ['9', /no pull request 9/],
      ['#1', /^Commented: .*pull\/1/],
    ]) {
      void command('whotests.commentResults');
      await type('Which repository?', 'acme/bank');
      await type('which pull request?', number);
      await sees(NOTIFICATION, said);
    }
    const [comment, ...others] = await onHub('issues/1/comments');
    assert.match(comment.body, /\| passed \|/);
    assert.deepEqual(others, []);
  },
};
