// The controller of test/stop as a robot for studies. TRIAL names the parts of a trial that it has.
import { createHarness, defineTool } from 'thea-harness';
import { DRIVE, send } from '../stop/client.mjs';

export default (config) => {
  const { TRIAL = '', DEAF } = process.env;
  return createHarness(DEAF ? { ...config, context: {} } : config, {
    tools: [defineTool({ name: 'drive', description: 'Drive.', input: DRIVE, run: (input) => send('drive', input) })],
    driver: { halt: () => send('halt'), positions: () => send('positions') },
    trial: {
      reset: TRIAL.includes('reset') ? (start) => send('drive', { ...start, seconds: start.seed / 100 }) : undefined,
      score: TRIAL.includes('score') ? () => send('verdict') : undefined,
    },
  });
};
