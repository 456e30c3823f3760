// `npm run bench`: every speed and memory target, in one run. It exits 1 if one is missed. Use a quiet machine.
import { execFileSync } from 'node:child_process';
import { availableParallelism, cpus } from 'node:os';
import { median } from './statistics.mjs';

const node = (args, options) => execFileSync(process.execPath, args, { encoding: 'utf8', ...options });
const measure = (script, ...args) =>
  JSON.parse(
    node([`bench/${script}.mjs`, ...args])
      .trim()
      .split('\n')
      .at(-1),
  );

function row(what, figure, target = '', met = true) {
  console.log(`| ${what} | ${figure} | ${target}${met ? '' : ': **missed**'} |`);
  if (!met) process.exitCode = 1;
}

console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores, Node ${process.version}\n\n| Measure | Figure | Target |\n|---|---|---|`,
);

const PEERS = { 'vercel-ai': 1.5, langgraph: 0.5, 'openai-agents': 0.5, pi: undefined };
const rounds = [1, 2, 3, 4, 5].map(() =>
  Object.fromEntries(['thea', ...Object.keys(PEERS)].map((name) => [name, measure('turn-time', name).us])),
);
const turnUs = (name) => median(rounds.map((round) => round[name]));
row('Harness time per Turn', `${turnUs('thea').toFixed(0)} µs`);
for (const [peer, most] of Object.entries(PEERS)) {
  const ratio = median(rounds.map((round) => round.thea / round[peer]));
  row(
    `over ${peer} (${turnUs(peer).toFixed(0)} µs)`,
    `${ratio.toFixed(2)}×`,
    most && `at most ${most}×`,
    !(ratio > most),
  );
}

const rest = measure('rest');
for (const [ending, what, most] of [
  ['halt', 'its halt confirmed', 500],
  ['verdict', 'the request for its verdict', 300],
]) {
  const { worst, median: usual } = rest[ending];
  const figure = `${worst.toFixed(0)} ms (median ${usual.toFixed(0)})`;
  row(`A clean 50 Hz robot at rest to ${what}, worst of 30`, figure, `at most ${most} ms`, worst <= most);
}

const { slowdown, growth } = measure('long-session');
row('Turns 1,900 to 2,000 over Turns 100 to 200', `${slowdown.toFixed(2)}×`, 'at most 1.2×', slowdown <= 1.2);
row('Live memory at Turn 2,000 over Turn 200', `${growth.toFixed(2)}×`, 'at most 1.2×', growth <= 1.2);

const exported = measure('export-memory');
row(
  `Peak live memory of thea export: 2,000 Turns (${exported.long.live_mb.toFixed(0)} MB) over 200`,
  `${exported.growth.toFixed(2)}×`,
  'at most 1.2×',
  exported.growth <= 1.2,
);
row(
  `Its peak resident memory (${exported.long.rss_mb.toFixed(0)} MB), likewise`,
  `${(exported.long.rss_mb / exported.short.rss_mb).toFixed(2)}×`,
);

const surveyed = measure('failures');
row(
  `thea failures: 10,000 logs (${surveyed.many_sec.toFixed(1)} s) over 1,000`,
  `${surveyed.growth.toFixed(1)}×`,
  'at most 10×',
  surveyed.growth <= 10,
);

const tracing = measure('tracing');
for (const [collector, { ratio }] of Object.entries(tracing))
  row(
    `A traced Turn over an untraced one, ${collector} collector`,
    `${ratio.toFixed(2)}×`,
    'at most 1.25×',
    ratio <= 1.25,
  );
const closeMs = tracing.hanging.longest_close_ms;
row('Longest close with a hanging collector', `${closeMs.toFixed(0)} ms`, 'under 2,000 ms', closeMs < 2000);

const excess = ({ p99, wake }) => p99 - wake;
const idle = [1, 2, 3, 4, 5].map(() => measure('cancel-latency', 'idle')).toSorted((a, b) => excess(a) - excess(b))[2];
row(
  `Cancel to halt(), idle: p99 (${idle.p99.toFixed(2)} ms) above that of a bare wake`,
  `${excess(idle).toFixed(2)} ms`,
  'at most 1 ms',
  excess(idle) <= 1,
);
for (const load of ['physics', 'busy']) {
  const { p50, p99 } = measure('cancel-latency', load);
  row(`Cancel to halt(), ${load}: p99 (median)`, `${p99.toFixed(2)} ms (${p50.toFixed(2)})`, 'under 10 ms', p99 < 10);
}

const { kb } = measure('idle-sessions');
row('Idle session, over 10,000', `${kb.toFixed(1)} KB`, 'under 50 KB', kb < 50);

const { speed } = measure('world-seeds', '1', '10');
row('Built-in world, headless, over real time', `${speed.toFixed(0)}×`, 'at least 20×', speed >= 20);

const { kill, freeze, mb, stop, bare: bareNode, busy } = measure('stop');
row("From SIGKILL to the keeper's halt, p99", `${kill} ms`, 'at most 250 ms', kill <= 250);
row("From SIGSTOP to the keeper's halt, p99", `${freeze} ms`, 'at most 1,500 ms', freeze <= 1500);
for (const [kind, most] of Object.entries(mb))
  row(`The keeper's memory, ${kind}`, `${most.toFixed(0)} MB`, 'under 80 MB', most < 80);
row(`Its halts beside 100 busy sessions (${busy.turns} Turns)`, busy.halts, 'none', busy.halts === 0 && busy.turns > 0);
row(
  `thea stop to halt (${stop} ms) over node -e 0`,
  `${(stop / bareNode).toFixed(1)}×`,
  'at most 4×',
  stop / bareNode <= 4,
);

const kit = measure('kit-loop');
row(
  `The arm's loop (${kit.hz.toFixed(1)} Hz, ${kit.pictures_per_sec.toFixed(0)} pictures a second): p99 jitter (a bare loop's)`,
  `${kit.p99.toFixed(2)} ms (${kit.bare.toFixed(2)})`,
  'under 5 ms',
  kit.p99 < 5 && kit.pictures_per_sec > 0,
);

const trial = execFileSync('.venv/bin/python', ['test/arm/trial.py', '400', '9001'], { encoding: 'utf8' });
const { p50, p95 } = JSON.parse(trial.split('\n').find((line) => line.startsWith('{'))).plan_sec;
row("Planning the Panda's way: p95 (median)", `${p95} s (${p50})`, 'at most 0.2 s', p95 <= 0.2);

const eyes = measure('eyes');
const { worst, median: usual } = eyes.locate_sec;
row('locate: worst of 20 (median)', `${worst.toFixed(2)} s (${usual.toFixed(2)})`, 'at most 0.5 s', worst <= 0.5);
row("The kit's peak memory, with the simulator", `${eyes.mb.toFixed(0)} MB`, 'under 500 MB', eyes.mb < 500);
row('A calibration', `${eyes.calibrate_sec.toFixed(0)} s`, 'at most 180 s', eyes.calibrate_sec <= 180);

const { single, plan, routine, tenth_over_first: growthOfJob, most_added_ms: addedMs } = measure('routines');
for (const [how, { sec, idle: share, calls }, most] of [
  ['single calls', single],
  ['run_steps', plan, 3],
  ['a routine', routine, 0],
]) {
  const figure = `${sec.toFixed(1)} s, ${(100 * share).toFixed(0)}% idle, ${calls} model calls`;
  row(`A pick and a place by ${how}`, figure, most === undefined ? '' : `at most ${most} calls`, !(calls > most));
}
row("The tenth such Task's tokens over the first's", `${growthOfJob.toFixed(2)}×`, 'at most 1.2×', growthOfJob <= 1.2);
row('Added between two steps, worst of 12', `${addedMs.toFixed(0)} ms`, 'at most 50 ms', addedMs <= 50);

const { lost, twice, split, torn, p99: stopMs } = measure('service');
row(
  'thea serve under load: Tasks lost, run twice',
  `${lost}, ${twice + split}`,
  'none',
  lost + twice + split + torn === 0,
);
row('From its stop to halt(), p99', `${stopMs.toFixed(1)} ms`, 'at most 50 ms', stopMs <= 50);
