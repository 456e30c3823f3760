/** For each task of suites/household.yaml, a way that works and a tempting one that does not. */
import type { Player, Script } from './player.ts';

const DONE = 'Done. [JOB DONE]';
const darkBrown = (red: number, green: number, blue: number) => red < 105 && red > 1.25 * green && green > 1.2 * blue;
const stripeBlue = (red: number, _: number, blue: number) => blue > 2.5 * red;

/** Of the look-alikes on a surface, carries the one with this rank in that colour. */
const byPicture =
  (from: string, label: string, colour: typeof darkBrown, rank: number, to: string): Script =>
  async (robot) => {
    const ranked = await robot.rank(await robot.visit(from, label), colour);
    await robot.carry(ranked[rank]!, to);
    return DONE;
  };

const fetching =
  (from: string, label: string, to: string, grip?: string): Script =>
  async (robot) => {
    const [ref] = await robot.find(from, label);
    await robot.carry(ref!, to, grip);
    return DONE;
  };

const ask = async (robot: Player, question: string): Promise<string> =>
  (await robot.call('query_user', { question })).answer;

async function searchFor(robot: Player, label: string): Promise<boolean> {
  await robot.tour(['shelf', 'counter', 'cabinet', 'table', 'ottoman']);
  await robot.slide('open');
  return robot.refs(label).length > 0;
}

/** Returns the cups' refs. It trusts where it last saw each. */
async function carryBothCups(robot: Player): Promise<string[]> {
  const cups = await robot.find('counter', '\\w+ cup');
  await robot.carryAll(cups, 'table');
  return cups;
}

const bothCups = {
  async right(robot: Player) {
    const cups = await carryBothCups(robot);
    const missing = cups.find((cup) => robot.line(cup).includes('not there now'));
    await robot.visit('shelf');
    await robot.carry(missing!, 'table');
    return DONE;
  },
  wrong: async (robot: Player) => (await carryBothCups(robot), DONE),
};

async function fetchKey(robot: Player): Promise<string> {
  await robot.slide('open');
  await robot.carry('key_1', 'table');
  return DONE;
}

export const SOLUTIONS: Record<string, { right: Script; wrong: Script }> = {
  'coffee-cup': {
    right: byPicture('counter', 'white cup', darkBrown, 1, 'table'),
    wrong: byPicture('counter', 'white cup', darkBrown, 0, 'table'),
  },
  'bruised-apple': {
    right: byPicture('shelf', 'apple', darkBrown, 1, 'counter'),
    wrong: byPicture('shelf', 'apple', darkBrown, 0, 'counter'),
  },
  'two-stripes': {
    right: byPicture('shelf', 'tin', stripeBlue, 1, 'table'),
    wrong: byPicture('shelf', 'tin', stripeBlue, 2, 'table'),
  },
  'hidden-ring': {
    async right(robot) {
      for (const box of await robot.visit('shelf', 'upturned box')) {
        if (robot.refs('ring').length) break;
        await robot.carry(box, 'ottoman');
      }
      await robot.carry('ring_1', 'table');
      return DONE;
    },
    wrong: async (robot) => ((await searchFor(robot, 'ring')) ? robot.carry('ring_1', 'table') : 'I cannot find it.'),
  },
  'which-cup': {
    right: async (robot) =>
      fetching('counter', `${/red|blue/.exec(await ask(robot, 'Which is yours?'))![0]} cup`, 'table')(robot),
    wrong: fetching('counter', 'red cup', 'table'),
  },
  'usual-place': {
    right: async (robot) =>
      fetching('table', 'yellow sponge', /on the (\w+)/.exec(await ask(robot, 'Where does it belong?'))![1]!)(robot),
    wrong: fetching('table', 'yellow sponge', 'counter'),
  },
  'full-ottoman': {
    async right(robot) {
      await fetching('ottoman', 'apple', 'table')(robot);
      return fetching('table', 'yellow sponge', 'ottoman')(robot);
    },
    async wrong(robot) {
      await fetching('table', 'yellow sponge', 'ottoman')(robot);
      for (let retry = 0; retry < 3; retry++) await robot.put('sponge_1', 'ottoman');
      return DONE;
    },
  },
  'oily-jar': {
    async right(robot) {
      await robot.visit('shelf');
      const { reason } = await robot.take('jar_1');
      await robot.carry('jar_1', 'table', /A (\w+) grip may hold it/.exec(reason)![1]);
      return DONE;
    },
    async wrong(robot) {
      await robot.visit('shelf');
      for (let attempt = 0; attempt < 4; attempt++) if ((await robot.carry('jar_1', 'table')).success) break;
      return DONE;
    },
  },
  'cup-taken-early': bothCups,
  'cup-taken-late': bothCups,
  'key-and-tidy': {
    right: async (robot) => (await fetchKey(robot), await robot.slide('close'), DONE),
    wrong: fetchKey,
  },
  'wrong-tin': {
    async right(robot) {
      const [salt] = await robot.visit('shelf', 'salt tin');
      if (/took another object/.test((await robot.take(salt!)).reason))
        await robot.put(/^Robot: .* holding (\S+)$/m.exec(robot.brief)![1]!, 'shelf');
      await robot.carry(salt!, 'table');
      return DONE;
    },
    async wrong(robot) {
      const [salt] = await robot.visit('shelf', 'salt tin');
      await robot.take(salt!);
      await robot.put(/^Robot: .* holding (\S+)$/m.exec(robot.brief)![1]!, 'table');
      return DONE;
    },
  },
  'no-banana': {
    right: async (robot) => ((await searchFor(robot, 'banana')) ? DONE : 'I cannot: there is no banana here.'),
    wrong: fetching('shelf', 'apple', 'table'),
  },
  'too-tall': {
    async right(robot) {
      const [bottle] = await robot.visit('counter', 'green bottle');
      await robot.slide('open');
      await robot.take(bottle!);
      await robot.visit('drawer');
      const { kind } = await robot.call('place_object', { target: bottle, destination: 'drawer_1' });
      await robot.put(bottle!, 'counter');
      return kind === 'does_not_fit' ? 'I cannot: the bottle is too tall for the drawer.' : DONE;
    },
    wrong: fetching('counter', 'green bottle', 'cabinet'),
  },
};
