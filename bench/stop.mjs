// How soon a halt reaches a robot in this process, from a Thea in another: node bench/stop.mjs [SAMPLES]
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { createJiti } from 'jiti';
import { median, quantile } from './statistics.mjs';

const { keeperOf, openSite, until } = await createJiti(import.meta.url).import('../test/stop/site.ts');
const SAMPLES = Number(process.argv[2] ?? 100);
const KEPT = { ros: {}, http: {}, factory: { robot: { keeper: true } } };

const haltsOf = ({ robot }) => robot.haltedAt ?? robot.times('halt');
const megabytes = (pid) => Number(/VmRSS:\s+(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) / 1024;

async function untilHalt(site, act) {
  const [before, at] = [haltsOf(site).length, Date.now()];
  act();
  return (await until(() => haltsOf(site)[before])) - at;
}

async function withSite(kind, options, work) {
  const site = await openSite(kind, options);
  return work(site).finally(() => site.close());
}

/** Each sample has a new Thea and a new keeper, whose first halt is its slowest. They take turns among the three kinds. */
async function afterSignal(signal) {
  const samples = [];
  let closing = Promise.resolve();
  for (let n = 0; n < SAMPLES; n++) {
    const kind = Object.keys(KEPT)[n % 3];
    const site = await openSite(kind, { config: KEPT[kind] });
    const { child } = await site.moving();
    await sleep(Math.random() * 100);
    const keeper = keeperOf(child);
    const ms = await untilHalt(site, () => child.kill(signal));
    samples.push({ kind, ms, mb: megabytes(keeper) });
    child.kill('SIGKILL');
    // The robot stays until the keeper has seen it stop.
    closing = sleep(2500).then(() => site.close());
  }
  await closing;
  return samples;
}

const [killed, frozen] = [await afterSignal('SIGKILL'), await afterSignal('SIGSTOP')];
const p99 = (samples) =>
  quantile(
    samples.map(({ ms }) => ms),
    0.99,
  );
const mb = Object.fromEntries(
  Object.keys(KEPT).map((kind) => [
    kind,
    Math.max(...[...killed, ...frozen].filter((each) => each.kind === kind).map((each) => each.mb)),
  ]),
);

const [bare, stops] = [[], []];
for (let n = 0; n < 21; n++)
  await withSite('stdio', {}, async (site) => {
    await site.moving();
    await sleep(300);
    const started = performance.now();
    execFileSync(process.execPath, ['-e', '0'], { env: site.env });
    bare.push(performance.now() - started);
    let stop = Promise.resolve();
    stops.push(await untilHalt(site, () => (stop = site.run(['stop']))));
    await stop;
  });

const busy = await withSite('http', {}, async (site) => {
  const child = spawn(process.execPath, ['bench/stop-busy.mjs', `${site.dir}/config.yaml`], {
    env: site.env,
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const [said] = await once(child.stdout, 'data');
  const halts = haltsOf(site).length;
  child.kill('SIGKILL');
  await sleep(2500);
  return { turns: Number(said), halts };
});

console.log(
  JSON.stringify({ kill: p99(killed), freeze: p99(frozen), mb, stop: median(stops), bare: median(bare), busy }),
);
