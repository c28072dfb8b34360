import { once } from 'node:events';
import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, it, onTestFinished } from 'vitest';
import { circle, draftIn } from '../support/circle.js';
import { startDesk } from '../support/desk.js';
import { useWorld } from '../support/index.js';
import { reachableUser, textsOf } from '../support/peers.js';
import { FORMATS } from '../support/secret-samples.js';
import { lifeIn } from '../support/team-life.js';
import { formTeam } from '../support/teams.js';
import { launchChromium } from './chromium.js';

const PATCH = '--- a/a.js\n+++ b/a.js\n@@ -1 +1 @@\n-old line\n+new line\n';
const HOSTILE =
  '<img src=x onerror="document.title=1"><script>document.title=1</script> <a href="/api/pause">press</a> https://example.invalid \u202egnp.exe\u200b';

const world = useWorld();
let browser;
beforeAll(async () => {
  browser = await launchChromium();
});
afterAll(() => browser?.close());

/** The test fails if the page throws, breaks its own policy or asks any other server. */
async function openDesk(user, { env, ...options } = {}) {
  const desk = await startDesk(user, { env });
  const context = await browser.newContext(options);
  const page = await context.newPage();
  const faults = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('console', (entry) => /Content Security|Trusted/.test(entry.text()) && faults.push(entry.text()));
  page.on('request', (request) => request.url().includes(desk.origin) || faults.push(request.url()));
  onTestFinished(async () => {
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(desk.link);
  return {
    ...desk,
    page,
    faults,
    go: (name) => page.getByRole('link', { name }).first().click(),
    press: (name, within = page) => within.getByRole('button', { name, exact: true }).click(),
    see: (text) => page.getByText(text).first().waitFor(),
  };
}

it('approves and rejects drafts that arrive while it is open, and pauses', async () => {
  const { alice, ben, serverIn } = await circle(world, { env: { TECHNOCORE_WRITES_PER_HOUR: '50' } });
  const { page, press, see } = await openDesk(alice);
  await see('Nothing needs you');
  // A click that meets a button just as it appears was meant for something else.
  await page.evaluate(() => {
    const observer = new MutationObserver(() => {
      const button = document.querySelector('.draft .primary');
      if (button) observer.disconnect();
      button?.click();
    });
    observer.observe(document.body, { childList: true, subtree: true });
  });
  await ben.agent.dm('alice', 'private news');
  const server = await serverIn('project');
  await server.call('inbox');
  const drafts = [];
  for (const text of ['リリースは木曜日です', 'a leak']) {
    const id = draftIn(await server.fail('say', { room: 'lobby', text }));
    drafts.push(page.getByRole('article', { name: id }));
  }
  expect(await drafts[0].locator('blockquote').textContent()).toBe('リリースは木曜日です');
  expect(await drafts[0].textContent()).toContain('Public: anyone can read it');

  await press('Pause');
  await see('Paused');
  await press('Approve', drafts[0]);
  await see('paused writing');
  await press('Resume');
  await see('Writing is on');
  await press('Approve', drafts[0]);
  await see('Sent to lobby');
  await press('Reject', drafts[1]);
  await drafts[1].waitFor({ state: 'detached' });
  expect(world.texts('lobby')).toEqual(['リリースは木曜日です']);
  expect(await server.call('inbox')).toMatch(/was sent to lobby.*rejected draft/s);
  writeFileSync(join(alice.base, 'project', 'fix.patch'), PATCH);
  const asking = await serverIn('project', { env: { TECHNOCORE_CONFIRM: '1' } });
  await asking.fail('say', { room: 'team:ops', file: 'fix.patch' });
  await page.getByText('The file that goes with it').click();
  expect(await page.locator('.draft .added').textContent()).toBe('+new line');
  await see(`${(await alice.agent.status()).writing.left} of 50 writes left`);
  await press('Mark as seen');
  await see('Nothing new');
  expect((await alice.agent.desk()).posts).toEqual([]);
});

it('shows threads with delivery marks, diffs, files and search, and leaves the mail unread', async () => {
  const [alice, ben] = (await formTeam(world, ['alice', 'ben'])).members;
  await alice.agent.say('team:ops', 'the oldest needle');
  for (let count = 0; count < 52; count++) await alice.agent.say('team:ops', `remark ${count}`);
  const { page, go, press, see } = await openDesk(alice);
  await go('ops');
  await see('Not delivered yet');
  await press('Show earlier messages');
  await see('the oldest needle');

  await ben.agent.inbox();
  const html = '<script>document.title=1</script>\r\n';
  await ben.agent.say('team:ops', 'a patch', { attach: ben.file('fix.patch', PATCH) });
  await ben.agent.say('team:ops', '全角スペース', { attach: ben.file('page.html', html) });
  await see('✓ Read');
  await page.getByText('Not delivered yet').first().waitFor({ state: 'detached' });
  expect(await page.locator('.diff .added').textContent()).toBe('+new line');
  const file = page.locator('.message', { hasText: 'page.html' });
  await press('Show', file);
  expect(await file.locator('.preview').textContent()).toBe('<script>document.title=1</script>\\r\n');
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download', file)]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual(['page.html', html]);

  await page.keyboard.press('/');
  await page.keyboard.type('NEEDLE\n');
  await page.getByRole('heading', { name: 'Search' }).waitFor();
  await expect.poll(() => page.locator('.message .text').allTextContents()).toEqual(['the oldest needle']);
  expect(textsOf(await alice.agent.inbox())).toEqual(['a patch', '全角スペース']);
});

it('shows the board, documents and members, and adds, releases, cancels and reopens a task', async () => {
  const [alice, ben] = (await formTeam(world, ['alice', 'ben'])).members;
  const { id } = await ben.agent.task('ops', 'add', { text: 'split the words' });
  await ben.agent.task('ops', 'claim', { id });
  await ben.agent.writeNote('team:ops', 'plan', `計画\n${HOSTILE}`);
  const { page, go, press } = await openDesk(alice);
  const card = (column, hasText) => page.getByRole('region', { name: column }).locator('.task', { hasText });
  await go('ops');
  await go('Board');
  expect(await card('In progress', 'split').textContent()).toContain('held by ops/ben');

  await page.getByLabel('New task').fill('テストを書く');
  await page.getByLabel('For', { exact: true }).selectOption(ben.did);
  await page.getByLabel('After', { exact: true }).selectOption(id);
  await press('Add task');
  expect(await card('Waiting', 'テスト').textContent()).toMatch(/for ops\/ben.*Waits for split the words/);
  await press('Release', card('In progress', 'split'));
  await press('Cancel', card('Ready', 'split'));
  await card('Ready', 'テスト').waitFor();
  expect((await ben.agent.task('ops', 'list')).tasks.map(({ state }) => state)).toEqual(['open', 'cancelled']);
  await press('Reopen', card('Ended', 'cancelled by you or your agent'));
  await card('Waiting', 'テスト').waitFor();

  await ben.agent.task('ops', 'done', { id, text: 'it splits', attach: ben.file('fix.patch', PATCH) });
  const [download] = await Promise.all([page.waitForEvent('download'), press('Download', card('Ended', 'it splits'))]);
  expect([download.suggestedFilename(), readFileSync(await download.path(), 'utf8')]).toEqual(['fix.patch', PATCH]);
  await go('Documents');
  expect(await page.locator('.document .text').textContent()).toMatch(/^計画\n<img src=x.*\\u202e/);
  await world
    .user()
    .library()
    .joinTeam((await alice.agent.inviteToTeam('ops')).code, 'carol');
  await go('Needs you');
  await press('Let in');
  await page.getByRole('button', { name: 'Let in' }).waitFor({ state: 'detached' });
  await go('ops');
  await go('Members');
  // The talk, which names her too, may still be showing.
  await page.locator('main li', { hasText: 'carol' }).waitFor();
  expect(await page.locator('main li').count()).toBe(3);
});

it('shows hostile text as text, and names or mutes a stranger', async () => {
  const [alice, eve, mal] = [await reachableUser(world), await reachableUser(world), await reachableUser(world)];
  await alice.agent.watch('lobby');
  for (const { agent } of [eve, mal]) await agent.dm(alice.did, HOSTILE);
  world.fill('lobby', 5);
  world.store.room('lobby').append({ from: 'admin', text: HOSTILE });
  const { page, go, press, see } = await openDesk(alice);
  async function expectOnlyText() {
    await see('onerror');
    expect(await page.locator('main :is(img, script, iframe, a:not([href^="#/"]))').count()).toBe(0);
    expect(await page.locator('main').textContent()).not.toMatch(/[\u202e\u200b]/);
    expect(await page.locator('mark').first().textContent()).toBe('\\u202e');
    expect(await page.title()).toMatch(/Desk$/);
  }
  await expectOnlyText();
  await go('lobby');
  await page.getByRole('img', { name: 'Messages over time' }).waitFor();
  expect(await page.locator('.figures').textContent()).toContain('6 messages');
  for (const [at, choice] of ['yes', 'yes', 'yes', 'no', 'no'].entries())
    world.store.room('lobby').append({ from: `voter${at}`, text: JSON.stringify({ type: 'vote', choice }) });
  await see('choice: yes ×3, no ×2');
  await go('Messages');
  await expectOnlyText();

  await go('Needs you');
  const rowOf = ({ did }) => page.locator('.need', { hasText: did });
  await press('Mute', rowOf(mal));
  await rowOf(mal).waitFor({ state: 'detached' });
  await rowOf(eve).getByRole('textbox').fill('me');
  await page.keyboard.press('Enter');
  await see('Choose another name');
  await rowOf(eve).getByRole('textbox').fill('eve');
  await page.keyboard.press('Enter');
  await page.locator('aside').getByRole('link', { name: 'eve' }).click();
  await expectOnlyText();
  expect(await alice.json('contact', 'list')).toEqual([
    { did: mal.did, muted: true },
    { did: eve.did, name: 'eve' },
  ]);
  await go('Needs you');
  await press('Unmute');
  await rowOf(mal).waitFor();
});

it('gives a page of another origin nothing, and forbids inline script', async () => {
  const user = world.user();
  const { page, origin, link, see, faults } = await openDesk(user);
  await see('Nothing needs you');
  const secret = await page.evaluate(() => localStorage.getItem('secret'));
  expect(page.url()).toBe(`${origin}/`);

  const other = createServer((_, response) =>
    response.setHeader('content-type', 'text/html').end(`<iframe src="${origin}"></iframe>`),
  );
  await once(other.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => other.close().closeAllConnections());
  const foreign = await page.context().newPage();
  await foreign.goto(`http://127.0.0.1:${other.address().port}`);
  const outcomes = await foreign.evaluate(
    async ([url, secret]) => {
      const request = { method: 'POST', body: '{}', headers: { authorization: `Bearer ${secret}` } };
      const tries = await Promise.allSettled([fetch(url, request), fetch(url, { ...request, mode: 'no-cors' })]);
      return [...tries.map(({ status }) => status), localStorage.length, document.cookie];
    },
    [`${origin}/api/pause`, secret],
  );
  expect(outcomes).toEqual(['rejected', 'rejected', 0, '']);
  expect(foreign.frames().filter((frame) => frame.url().startsWith(origin))).toEqual([]);
  expect(existsSync(join(user.home, 'paused'))).toBe(false);

  await expect(page.addScriptTag({ content: 'document.title = "ran"' })).rejects.toThrow();
  expect(await page.title()).toBe('Desk');
  faults.length = 0;

  const second = await browser.newPage();
  onTestFinished(() => second.context().close());
  await second.goto(link);
  expect(await second.getByRole('alert').textContent()).toContain('used already');
});

it('works by keyboard in a narrow, dark window, and says when a connection is lost', async () => {
  const user = await reachableUser(world);
  await user.agent.say('lobby', '長'.repeat(400));
  world.proxy.intercept = () => ({ status: 503, body: 'down' });
  const { page, run, see } = await openDesk(user, { viewport: { width: 360, height: 700 }, colorScheme: 'dark' });
  await see('Public posts');
  const style = await page.evaluate(() => [
    getComputedStyle(document.documentElement).backgroundColor,
    ...[document.documentElement, document.querySelector('main')].map(({ scrollWidth }) => scrollWidth),
  ]);
  expect(style).toEqual(['rgb(20, 22, 27)', 360, 360]);
  async function tabTo(name) {
    const isThere = () => page.evaluate((name) => document.activeElement.textContent === name, name);
    for (let count = 0; count < 20 && !(await isThere()); count++) await page.keyboard.press('Tab');
    await page.keyboard.press('Enter');
  }
  await page.keyboard.press('/');
  await tabTo('Menu');
  await tabTo('Pause');
  await see('Paused');

  await see('Technocore cannot be read');
  run.child.kill('SIGKILL');
  await see('connection to the desk is lost');
});

it('warns of a secret, counts it in a narrow header, and keeps the focus once it is decided', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  await expect(alice.agent.say('team:ops', FORMATS.github)).rejects.toThrow();
  const { page, see } = await openDesk(alice, { viewport: { width: 400, height: 700 } });
  expect(await page.locator('.draft .notice.bad').textContent()).toContain('Take care: this appears to hold');
  expect([await page.locator('.draft .good').count(), await page.locator('.menu .count').textContent()]).toEqual([
    0,
    '1',
  ]);
  await page.locator('button[aria-disabled=false]', { hasText: 'Reject' }).press('Enter');
  await see('Nothing needs you');
  expect(await page.evaluate(() => document.activeElement.tagName)).toBe('MAIN');
});

it('names the task of an event, and offers nothing to do in a team that the agent was removed from', async () => {
  const [alice, ben] = (await formTeam(world, ['alice', 'ben'])).members;
  const { id } = await alice.agent.task('ops', 'add', { text: 'split the words' });
  await ben.agent.task('ops', 'done', { id, text: 'see the branch' });
  await lifeIn(world).remove(alice, 'ben');
  await ben.agent.inbox();
  const { page, go, see } = await openDesk(ben);
  await see('Your agent was removed from team:ops');
  await go('ops');
  expect(await page.locator('.top .notice').textContent()).toContain('was removed');
  expect(await page.locator('.message', { hasText: 'see the branch' }).textContent()).toContain('split the words');
  expect(await page.locator('.tabs a').allTextContents()).toEqual(['Messages', 'Board', 'Documents']);
  await go('Board');
  await page.locator('.task').waitFor();
  expect(await page.locator('.board button').count()).toBe(0);
});

it('does not say that there are no teams while the key is locked', async () => {
  const [alice] = (await formTeam(world, ['alice'])).members;
  await alice.agent.say('lobby', 'a public word');
  const { page, see } = await openDesk(alice, { env: { TECHNOCORE_PASSPHRASE: undefined } });
  await see('Not shown while the key is locked');
  expect(await page.getByText(/None yet|Mark as seen/).count()).toBe(0);
});
