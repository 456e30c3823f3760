// The users and the watchers of service.mjs, in a process of their own. Each message asks for one round of Tasks.
import { once } from 'node:events';
import { Agent, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';

const { origin, users, watchers } = JSON.parse(process.argv[2]);
// An idle connection is dropped before the server closes it, or a request could meet that close.
const agent = new Agent({ keepAlive: true, maxFreeSockets: 1000, timeout: 3000 });
const tally = { requests: 0, split: 0, streams: 0, torn: 0 };

function open(user, path, body, headers) {
  const all = { authorization: `Bearer the-token-of-${user}-here`, 'content-type': 'application/json', ...headers };
  return request(origin + path, { agent, method: body ? 'POST' : 'GET', headers: all }).end(body);
}

async function ask(...given) {
  const [response] = await once(open(...given), 'response');
  if (response.statusCode >= 300) throw new Error(await text(response));
  return text(response);
}

/** The first request is given up before its answer, and the other two race. */
async function submit(user, job, ms) {
  const sent = [
    user,
    '/v1/tasks',
    JSON.stringify({ instruction: JSON.stringify({ job, ms }) }),
    { 'idempotency-key': job },
  ];
  const lost = open(...sent).on('error', () => {});
  lost.on('finish', () => lost.destroy());
  const [first, second] = await Promise.all([ask(...sent), ask(...sent)]);
  tally.requests += 3;
  if (first !== second) tally.split++;
  const { id } = JSON.parse(first);
  const done = JSON.parse((await ask(user, `/v1/tasks/${id}/events`)).trim().split('data: ').at(-1));
  return { job, status: done.task_status, motions: done.motions ?? 0 };
}

async function watch(over) {
  while (!over.now) {
    const { tasks } = JSON.parse(await ask('watcher0', `/v1/tasks?limit=${users}`));
    const { id } = tasks.find(({ status }) => status === 'running') ?? {};
    if (!id) await sleep(20);
    else {
      const read = Array.from({ length: watchers }, (_, index) => ask(`watcher${index}`, `/v1/tasks/${id}/events`));
      process.send({ watching: true });
      const streams = await Promise.all(read);
      tally.streams += watchers;
      tally.torn += streams.filter((each) => each !== streams[0] || !each.includes('"type":"done"')).length;
    }
  }
}

process.on('message', async ({ round, ms }) => {
  const over = { now: false };
  const watching = watch(over);
  const ended = await Promise.all(
    Array.from({ length: users }, (_, index) => submit(`user${index}`, `${round}-${index}`, ms)),
  );
  over.now = true;
  await watching;
  process.send({ ended, tally });
});
