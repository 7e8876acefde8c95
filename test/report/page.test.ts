import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { CHROMIUM, chromiumOptions, NO_CHROMIUM } from '../support/chromium.ts';
import { project } from '../support/project.ts';
import { contrasts } from './contrast.ts';

const MARKUP = '</script><img src=x onerror=alert(1)>';
const FILES = {
  'pytest.ini': '[pytest]\npythonpath = .\n',
  'shop/__init__.py': '',
  'shop/cart.py': `
    def total(prices):
        return sum(prices)


    def receipt(prices):
        # ${MARKUP}
        return ", ".join(
            str(price) for price in prices
        )


    def refund(price):
        return -price
  `,
  'shop/tax.py': `
    def rate(amount):
        if amount > 100:
            return 20
        return 0
  `,
  'tests/test_shop.py': `
    import os

    import pytest

    from shop.cart import receipt, total
    from shop.tax import rate


    def test_total():
        assert total([1, 2]) == 3


    def test_receipt():
        receipt([1])


    @pytest.mark.parametrize("amount, expected", [(500, 20), (5, 0)])
    def test_rate(amount, expected):
        assert rate(amount) == expected


    @pytest.mark.parametrize("text", ["${MARKUP}"])
    def test_moody(text):
        assert not os.path.exists(os.environ.get("MOODY", "")), text


    @pytest.mark.skip(reason="needs a printer")
    def test_${'very_'.repeat(40)}long_name():
        pass
  `,
};

// `npm test` needs no browser of a newcomer, but says what it left out. In CI, a missing one is a failure.
const skipped = !CHROMIUM && !process.env.CI;
if (skipped) process.stderr.write(`The report's page is NOT tested. ${NO_CHROMIUM}\n`);

describe.skipIf(skipped)('the report in Chromium', () => {
  let browser, html;
  beforeAll(async () => {
    browser = await chromium.launch(chromiumOptions());
  });
  afterAll(() => browser?.close());

  /** Made once: two runs, of which the second fails, and a verification that is quick for `total`. */
  function report() {
    if (html) return html;
    const shop = project(FILES);
    // Outside the workspace, so that no input explains the failure.
    const outside = project();
    shop.env.MOODY = `${outside.root}/moody`;
    shop.whotests('run');
    shop.whotests('verify', '--depth', 'quick');
    shop.whotests('verify', '--depth', 'full', 'rate', 'receipt');
    outside.write({ moody: '' });
    shop.whotests('run');
    shop.whotests('report', '--title', 'Shop');
    return (html = shop.read('.whotests/report.html'));
  }

  async function open(fragment = '', options = {}, content = report()) {
    const { root } = project({ 'report.html': Buffer.from(content) });
    const page = await browser.newPage(options);
    const trouble = [];
    page.on('pageerror', (error) => trouble.push(error.message));
    page.on('console', (message) => message.type() === 'error' && trouble.push(message.text()));
    page.on('request', (request) => request.isNavigationRequest() || trouble.push(request.url()));
    onTestFinished(async () => {
      await page.close();
      expect(trouble).toEqual([]);
    });
    await page.goto(pathToFileURL(join(root, 'report.html')).href + fragment);
    await page.locator('.tabs').waitFor();
    return page;
  }

  const texts = (page, selector) => page.locator(selector).allTextContents();

  test('colours the map by verdict, filters it, and leads to the source', async () => {
    const page = await open();
    await page.locator('.cell').first().waitFor();
    const cells = await page
      .locator('.cell')
      .evaluateAll((all) => all.map((cell) => `${cell.textContent} ${[...cell.classList].slice(2)}`));
    expect(cells.sort()).toEqual([
      'rate partly-checked',
      'receipt pseudo-tested',
      'refund untested',
      'total checked,quick',
    ]);
    expect(await texts(page, '.figure strong')).toEqual(['90%', '2', '1', '1']);
    expect((await texts(page, '.columns .row code'))[0]).toBe('receipt');

    await page.getByRole('link', { name: /1 Untested/ }).click();
    expect(await texts(page, '.columns .row code')).toEqual(['refund']);
    await page.locator('.cell:not(.faded)').click();
    expect(await page.locator('.chosen code').textContent()).toContain('def refund');
    expect(await page.locator('.panel').textContent()).toContain('No test runs it.');
    await page.goBack();
    await page.locator('.key[aria-current]').waitFor();
  });

  test('gives each line its tests, and each test its lines', async () => {
    const page = await open('#file/shop/tax.py?line=2');
    expect(await texts(page, '.hits')).toEqual(['·', '2', '1', '1']);
    expect(await texts(page, '.panel .row code')).toEqual(['test_rate[5-0]', 'test_rate[500-20]']);
    expect((await texts(page, '.chosen .mutation ins')).join()).toContain('>= 100');

    await page.locator('.line').nth(2).click();
    await page.locator('.panel .row').click();
    expect(await page.locator('h1 code').textContent()).toBe('tests/test_shop.py::test_rate[500-20]');
    await page.getByRole('link', { name: /rate.*2 tests/ }).click();
    expect(await texts(page, '.followed .no')).toEqual(['2', '3']);

    const back = page.getByRole('button', { name: 'Back' });
    await back.click();
    await back.click();
    expect(await page.locator('.chosen .no').textContent()).toBe('3');
    expect(await back.isDisabled()).toBe(true);
  });

  test('works by keyboard alone', async () => {
    const page = await open();
    const focused = () => page.evaluate(() => document.activeElement.ariaLabel);
    await page.locator('.tile').first().waitFor();
    for (let tabs = 0; tabs < 12 && !/covered/.test(await focused()); tabs++)
      await page.keyboard.press('Tab');
    const first = await focused();
    await page.keyboard.press('ArrowRight');
    expect([first, await focused()].sort()).toEqual([
      'shop/cart.py, 83% covered',
      'shop/tax.py, 100% covered',
    ]);

    await page.keyboard.type('/cart recei');
    expect(await texts(page, '[role=option] code')).toEqual(['receipt']);
    await page.keyboard.press('Enter');
    const chosen = () => page.locator('.chosen .no').textContent();
    expect(await chosen()).toBe('5');
    await page.keyboard.press('ArrowDown');
    expect(await chosen()).toBe('7');
    expect(await page.getByRole('status').textContent()).toContain('1 test runs it');
    await page.keyboard.press('n');
    expect(await chosen()).toBe('13');
  });

  test('lists survivors, failing and flaky tests, and trends, with markup as text', async () => {
    const page = await open('#survivors');
    expect(await texts(page, '.row code')).toEqual(['receipt', 'rate']);
    await page.getByRole('link', { name: /^Tests/ }).click();
    const card = (name) => page.locator('.card', { has: page.getByRole('heading', { name }) });
    expect(await card('Failing').locator('.failure').textContent()).toContain(`AssertionError: ${MARKUP}`);
    expect(await card('Flaky').locator('.row').textContent()).toContain(
      `test_moody[${MARKUP}]tests/test_shop.pypassed 1, failed 1`,
    );
    expect(await card('Slowest').locator('.row').count()).toBe(6);
    expect(await card('Skipped').locator('.row').textContent()).toMatch(/long_name.*needs a printer/);
    const name = card('Skipped').locator('code');
    expect(await name.evaluate((code) => code.scrollWidth - code.clientWidth)).toBe(0);
    expect(await page.locator('img').count()).toBe(0);
    await card('Flaky').locator('.row').click();
    await page.reload();
    expect(await page.locator('h1 code').textContent()).toContain(MARKUP);

    await page.getByRole('link', { name: 'Trends' }).click();
    expect(await page.getByRole('img', { name: /^Failures/ }).getAttribute('aria-label')).toBe(
      'Failures: from 0 to 1 in 2 runs',
    );
    expect(await page.getByRole('heading', { name: /^Coverage/ }).textContent()).toBe('Coverage: 90%');
    await page.keyboard.type('/cart.py\n');
    expect(await page.locator('.source').textContent()).toContain(`# ${MARKUP}`);
    expect(await page.locator('img').count()).toBe(0);
  });

  test("is light or dark by the system, VS Code's theme or its button, and fits a narrow window", async () => {
    const page = await open('', { colorScheme: 'dark', viewport: { width: 400, height: 700 } });
    const isDark = () =>
      page.evaluate(() => Number(/\d+/.exec(getComputedStyle(document.body).backgroundColor)) < 128);
    expect(await isDark()).toBe(true);
    await page.evaluate(() => document.body.classList.add('vscode-light'));
    expect(await isDark()).toBe(false);
    await page.getByRole('button', { name: /light and dark/ }).click();
    expect(await isDark()).toBe(true);
    for (const view of ['#map', '#file/shop/cart.py?line=7', '#survivors', '#tests', '#trends']) {
      await page.evaluate((hash) => (location.hash = hash), view);
      expect(await page.evaluate(() => document.documentElement.scrollWidth), view).toBeLessThanOrEqual(400);
    }
  });

  test.each(['light', 'dark'])('all text has a contrast of 4.5 to 1 in the %s theme', async (colorScheme) => {
    const page = await open('', { colorScheme });
    await page.locator('.cell').first().waitFor();
    const files = [
      '#file/shop/cart.py?line=7',
      '#file/shop/tax.py?line=2&test=tests/test_shop.py::test_rate[5-0]',
    ];
    for (const view of ['#map', ...files, '#survivors', '#tests', '#trends']) {
      await page.evaluate((hash) => (location.hash = hash), view);
      if (view === '#map') await page.locator('.cell').first().waitFor();
      const found = await page.evaluate(contrasts);
      expect(found.length).toBeGreaterThan(20);
      expect(
        found.filter(({ ratio }) => ratio < 4.5),
        view,
      ).toEqual([]);
    }
  });

  test("lists templates apart from Python's figure, with the tests of each line", async () => {
    const site = project({
      'templates/page.html': `${MARKUP}\n{% if a %}\nyes\n{% endif %}\n`,
      'pages.py': `
        import jinja2

        env = jinja2.Environment(loader=jinja2.FileSystemLoader("templates"))

        def page():
            return env.get_template("page.html").render()
      `,
      'test_page.py': 'from pages import page\n\ndef test_page():\n    assert page()\n',
    });
    site.whotests('run');
    site.whotests('report');
    const page = await open('', {}, site.read('.whotests/report.html'));
    expect((await texts(page, '.figure strong'))[0]).toBe('100%');
    await page.getByRole('link', { name: /page\.html.*% of 3 lines/ }).click();
    expect(await texts(page, '.line.missed code')).toEqual(['yes']);
    await page.locator('.line').first().click();
    await page.getByRole('link', { name: /test_page/ }).click();
    expect(await texts(page, 'h2')).toContain('Renders 1 template');
  });

  test('from a coverage file without tests, says what it cannot know', async () => {
    const shop = project(FILES);
    shop.python('-m', 'pytest', '--cov=shop');
    shop.whotests('report');
    const page = await open('#file/shop/tax.py?line=2', {}, shop.read('.whotests/report.html'));
    expect(await page.locator('.panel').textContent()).toContain('does not say in which tests');
    await page.getByRole('link', { name: 'Survivors' }).click();
    expect(await page.locator('main').textContent()).toContain('Nothing has been verified');
  });
});
