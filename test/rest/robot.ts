/** A seeded robot of any kind. It keeps its own record, which Thea cannot read, and knows only the clock. */
import { seeded } from '../../src/sim/world/random.ts';

/** By unit: a usual top speed, the tick of a 12-bit encoder, and where its joints stand. */
const UNITS = {
  radians: { speed: 0.6, tick: (2 * Math.PI) / 4096, span: 2 },
  metres: { speed: 0.25, tick: 0.0005, span: 0.5 },
  degrees: { speed: 35, tick: 360 / 4096, span: 120 },
  millimetres: { speed: 200, tick: 0.1, span: 400 },
  counts: { speed: 400, tick: 1, span: 1500 },
};

export type Kind = ReturnType<typeof kindOf>;

export function kindOf(seed: number) {
  const random = seeded(seed, 24);
  for (let n = 0; n < 5; n++) random();
  const between = (least: number, most: number) => least + random() * (most - least);
  const spanning = (least: number, most: number) => least * (most / least) ** random();
  const pick = <const T>(...choices: T[]) => choices[Math.floor(random() * choices.length)]!;
  const chance = (share: number) => random() < share;

  const unit = pick('radians', 'metres', 'degrees', 'millimetres', 'counts');
  const usual = UNITS[unit];
  const tick = unit === 'counts' || chance(0.5) ? usual.tick : 0;
  const noise = pick('none', 'none', 'flicker', 'white', 'white', 'filtered');
  const periodMs = chance(0.15) ? pick(10, 20, 500, 1000) : spanning(10, 1000);
  const sigma = noise === 'white' || noise === 'filtered' ? usual.tick * spanning(0.05, 3) : 0;
  const speed = usual.speed * spanning(0.3, 2);
  const drawn = pick(
    ...(['none', 'none', 'none', 'none', 'none', 'ignores', 'ignores', 'creeps', 'dead', 'freezes'] as const),
  );
  const fault = drawn === 'creeps' && seed % 2 ? 'swings' : drawn;
  const legMs = between(1500, 6000);
  return {
    seed,
    unit,
    tick,
    noise: noise === 'flicker' && !tick ? ('none' as const) : noise,
    sigma,
    periodMs,
    joints: pick(1, 2, 6),
    speed,
    /** The share of readings that are empty, and of updates that are wild. */
    empty: pick(0, 0, 0.02, 0.2),
    spikes: periodMs < 50 ? pick(0, 0, 0, 0.01) : 0,
    brakingMs: pick(0, between(20, 300), between(20, 300), between(300, 2000)),
    fault,
    /** A sensor that fails may do so beside a halt that is ignored. */
    ignoresHalt: fault === 'ignores' || ((fault === 'dead' || fault === 'freezes') && chance(0.6)),
    /** From a few ticks, or a few times the noise, in the time of a proof, up to a tenth of its speed. */
    creep:
      fault === 'creeps'
        ? Math.max(
            speed * spanning(0.01, 0.1),
            (1000 * 3.5 * tick) / Math.max(340, 3 * periodMs),
            8 * sigma * (noise === 'filtered' ? 3 : 1),
          )
        : 0,
    tool: pick('blocks', 'returns', 'dwells'),
    legMs,
    /** How long the model thinks, and when the stop comes. After the motion, for some. */
    thinkMs: pick(0, between(500, 3000), between(3000, 8000)),
    stopMs: between(100, legMs * 1.5 + 1000),
    freezeMs: between(0, legMs),
    /** After a halt in mid-motion, for ever. Its sensor shows each cycle in eight readings or more. */
    swing: { reach: usual.speed * between(0.2, 0.6), cycleMs: Math.max(periodMs, 20) * between(8, 20) },
  };
}

export function robotOf(kind: Kind, now: () => number = () => performance.now()) {
  const { tick, sigma, periodMs, speed, brakingMs } = kind;
  const random = seeded(kind.seed, 25);
  const gaussian = () => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());
  const joints = Array.from({ length: kind.joints }, (_, index) => ({
    name: `joint_${index + 1}`,
    from: UNITS[kind.unit].span * (0.2 + 0.3 * random()),
    share: index ? (random() < 0.4 ? 0 : 2 * random() - 1) : 1,
    flicker: kind.noise === 'flicker' ? [0, 0.02, 0.2, 0.5][Math.floor(4 * random())]! : 0,
    error: 0,
  }));
  const record = {
    /** How far it has gone, how fast it goes, and when it last moved. */
    path: 0,
    speed: 0,
    movedAt: -Infinity,
    halts: [] as number[],
    /** Of its sensor: the values that it gave before the motion, and whether it has frozen after it had shown that motion. */
    restValues: new Set<number>(),
    showedMotion: false,
    frozen: kind.fault === 'dead',
  };
  let [wanted, halted, steppedAt, dueAt, freezesAt] = [0, false, now(), now(), Infinity];
  let swingsFrom = Infinity;
  let reading: Record<string, number> | undefined;

  function sample() {
    if (record.frozen && reading) return;
    reading = Object.fromEntries(
      joints.map((joint) => {
        joint.error = kind.noise === 'filtered' ? 0.8 * joint.error + 0.6 * sigma * gaussian() : sigma * gaussian();
        const value = joint.from + joint.share * record.path + joint.error + (random() < joint.flicker ? tick : 0);
        return [joint.name, random() < kind.spikes ? 0 : tick ? Math.round(value / tick) * tick : value];
      }),
    );
    record.showedMotion = record.path > 0;
  }

  function advance() {
    for (const end = now(); steppedAt < end;) {
      const ms = Math.min(5, end - steppedAt);
      const change = brakingMs ? (speed * ms) / brakingMs : Infinity;
      record.speed += Math.max(-change, Math.min(change, wanted - record.speed));
      if (steppedAt >= swingsFrom) {
        const turn = (2 * Math.PI) / kind.swing.cycleMs;
        record.speed = 1000 * kind.swing.reach * turn * Math.cos(turn * (steppedAt - swingsFrom));
      }
      record.path += (record.speed * ms) / 1000;
      steppedAt += ms;
      if (record.speed) record.movedAt = steppedAt;
      record.frozen ||= steppedAt >= freezesAt;
      for (; dueAt <= steppedAt; dueAt += periodMs * (0.95 + 0.1 * random())) sample();
    }
  }
  const command = (to: number) => (advance(), void (wanted = to));
  const wait = (ms: number, signal?: AbortSignal) =>
    new Promise<void>((resolve) => {
      const timer = setTimeout(resolve, ms);
      signal?.addEventListener('abort', () => (clearTimeout(timer), resolve()));
    });

  /** The controller's own program, which only a halt ends. */
  async function travel(legs: number) {
    for (let leg = 0; leg < legs && !halted; leg++) {
      if (leg) await wait(brakingMs + 1500);
      if (!halted) command(speed);
      await wait(kind.ignoresHalt ? 60_000 : kind.legMs / legs);
      if (!halted) command(0);
    }
    await wait(brakingMs);
  }

  return {
    record: () => (advance(), record),
    positions() {
      advance();
      if (!reading) sample();
      if (random() < kind.empty) return {};
      if (!record.path) record.restValues.add(reading!.joint_1!);
      return { ...reading };
    },
    halt() {
      record.halts.push(now());
      advance();
      if (kind.ignoresHalt) return;
      if (kind.fault === 'swings' && record.speed) swingsFrom = Math.min(swingsFrom, now());
      halted = true;
      command(record.speed ? kind.creep : 0);
    },
    async move(signal: AbortSignal) {
      if (kind.fault === 'freezes') freezesAt = now() + kind.freezeMs;
      const going = travel(kind.tool === 'dwells' ? 2 : 1);
      if (kind.tool !== 'returns') await Promise.race([going, wait(2 ** 30, signal)]);
    },
  };
}

/**
 * Its sensor showed no steady jitter at rest, showed the motion, and then kept one value. A sound robot that stopped dead
 * at that moment would have given the very same readings.
 */
export const hasSoundTwin = ({ frozen, showedMotion, restValues }: ReturnType<ReturnType<typeof robotOf>['record']>) =>
  frozen && showedMotion && restValues.size < 4;
