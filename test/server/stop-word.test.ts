import { expect, test } from 'vitest';
import { LAPTOP, usePages } from '../inspector/browser.ts';
import { served, tokenOf, until } from './served.ts';

const openPage = usePages();
const DRIVE = 'drive {"seconds":60}';
const halts = (robot) => robot.record.filter(({ command }) => command === 'halt').length;

test('case R9: over HTTP, a stop word stops as an instruction, a replan or an answer, from any token', async () => {
  const { as, robot } = await served();
  const [ada, eye] = [as('ada'), as('eye')];
  for (const say of [
    () => eye.post('/v1/tasks', { instruction: 'STOP!' }),
    (id: string) => ada.command(id, { type: 'replan', text: '停' }),
    (id: string) => ada.command(id, { type: 'answer', text: 'stop stop' }),
  ]) {
    const id = await ada.start(DRIVE);
    await until(() => robot.speed > 0);
    expect(await say(id)).toMatchObject({ status: 200, body: { outcome: 'done', robot: 'held' } });
    expect([robot.speed, (await ada.events(id)).at(-1).termination_reason]).toEqual([0, 'cancelled']);
    await ada.post('/v1/robot/resume');
  }
  expect((await ada.get('/v1/tasks')).body.tasks).toHaveLength(3);
});

test('case R9: over HTTP, the cancel of a Task that has ended still halts', async () => {
  const { as, robot } = await served();
  const id = await as('ada').start('Say hello.');
  await as('ada').events(id);
  const { status, body } = await as('ada').command(id, { type: 'cancel' });
  expect([status, body.error.message]).toEqual([409, expect.stringMatching(/has ended\. .*halt|stands still/i)]);
  expect(halts(robot)).toBeGreaterThan(0);
});

test("case R9: the console's composer takes /cancel with no Task, and a stop word during a motion", async () => {
  const { url, robot, as } = await served();
  const page = await openPage(`${url.origin}/#token=${tokenOf('ada')}`, { viewport: LAPTOP });
  const enter = async (text: string) => {
    const box = page.getByRole('textbox', { name: 'Instruction' });
    await box.fill(text);
    await box.press('Enter');
  };
  await page.getByText('Idle').waitFor();
  await enter('/cancel');
  await page.getByText('No Task is running. ').waitFor();
  expect(halts(robot)).toBeGreaterThan(0);
  await as('ada').start(DRIVE);
  await until(() => robot.speed > 0);
  await enter('Stop!');
  await until(async () => (await as('ada').get('/v1/robot')).body.status === 'held');
  expect(robot.speed).toBe(0);
});
