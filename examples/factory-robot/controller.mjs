// Stands in for an arm's controller: a process of its own, which goes on moving when Thea dies.
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const { ARM_PORT = '8470', ARM_PICK_MS = '2000', ARM_WATCHDOG_MS = '1500' } = process.env;

const table = new Set(['red_cup', 'blue_block']);
let holding = null;
let motion = null;
let picks = 0;
let watchdog;
let shoulder = 0;
setInterval(() => (shoulder += motion ? 0.002 : 0), 10);

function stop(why) {
  if (!motion) return;
  console.log(`stopped: ${why}`);
  clearTimeout(motion.timer);
  motion.end();
}

function feedWatchdog() {
  clearTimeout(watchdog);
  watchdog = setTimeout(() => stop('no heartbeat'), Number(ARM_WATCHDOG_MS));
}

function pick({ target }) {
  if (motion) throw new Error('the arm is moving');
  console.log(`picking: ${target}`);
  picks++;
  feedWatchdog();
  return new Promise((resolve) => {
    const end = () => resolve((motion = null));
    const grasp = () => {
      if (holding === null && table.delete(target)) holding = target;
      end();
    };
    motion = { end, timer: setTimeout(grasp, Number(ARM_PICK_MS)) };
  });
}

async function obey(command, body) {
  if (command === '/pick') await pick(body);
  else if (command === '/halt') stop('halt');
  else if (command === '/heartbeat') feedWatchdog();
  else if (command !== '/state') throw new Error(`there is no command ${command}`);
}

const server = createServer(async (request, response) => {
  try {
    await obey(request.url, await json(request));
    response.end(JSON.stringify({ table: [...table], holding, moving: motion !== null, shoulder, picks }));
  } catch (error) {
    response.writeHead(400).end(error.message);
  }
});
server.listen(Number(ARM_PORT), '127.0.0.1', () => console.log(`listening: ${server.address().port}`));
