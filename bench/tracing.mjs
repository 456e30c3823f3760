// What tracing adds to a Turn, and to closing: `npm run build && node bench/tracing.mjs`.
// The baseline is the 200-Turn Task of turn-time.mjs with no endpoint set. The traced Tasks alternate with it in one
// process. The collector is a process of its own, which answers at once, or never.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { median } from './statistics.mjs';

const TURNS = 200;
const [WARM_UP, ROUNDS] = [6, 31];
/** Time for the tracer's thread to finish, so that none of its work falls into the next Task. */
const REST_MS = 100;

if (process.argv[2] === 'collector') {
  let bytes = 0;
  const server = createServer((request, response) => {
    if (request.url.startsWith('/hangs')) request.resume();
    else request.on('data', (chunk) => (bytes += chunk.length)).on('end', () => response.end());
  });
  server.listen(0, '127.0.0.1', () => process.send(server.address().port));
  process.on('message', () => process.send(bytes)).on('disconnect', () => process.exit());
} else {
  const { default: run } = await import('./turn/thea.mjs');
  const collector = fork(new URL(import.meta.url), ['collector']);
  const [port] = await once(collector, 'message');

  /** From the first decision to the last, so without opening and closing. `closeMs` is what follows. */
  async function task(endpoint) {
    process.env.OTEL_EXPORTER_OTLP_ENDPOINT = endpoint;
    const times = [];
    const next = () => (times.push(performance.now()) < TURNS ? `call_${times.length}` : undefined);
    await run(next, () => ({ success: true, seen: times.length }));
    if (times.length !== TURNS) throw new Error(`It ran ${times.length} Turns.`);
    const closeMs = performance.now() - times.at(-1);
    await sleep(REST_MS);
    return { us: ((times.at(-1) - times[0]) * 1000) / (TURNS - 1), closeMs };
  }

  async function compare(endpoint) {
    const pairs = [];
    for (let n = 0; n < WARM_UP + ROUNDS; n++) {
      const pair = {};
      for (const name of n % 2 ? ['bare', 'traced'] : ['traced', 'bare'])
        pair[name] = await task(name === 'traced' ? endpoint : '');
      pairs.push(pair);
    }
    const timed = pairs.slice(WARM_UP);
    return {
      bare_us: median(timed.map(({ bare }) => bare.us)),
      ratio: median(timed.map(({ bare, traced }) => traced.us / bare.us)),
      longest_close_ms: Math.max(...pairs.map(({ traced }) => traced.closeMs)),
    };
  }

  const live = await compare(`http://127.0.0.1:${port}`);
  const hanging = await compare(`http://127.0.0.1:${port}/hangs`);
  collector.send('count');
  const [bytes] = await once(collector, 'message');
  collector.disconnect();
  if (bytes < (WARM_UP + ROUNDS) * TURNS * 400) throw new Error(`The collector got only ${bytes} bytes.`);
  console.log(JSON.stringify({ live, hanging }));
}
