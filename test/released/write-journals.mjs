/**
 * Has the second release write files/journals.json. Give it a built checkout of 2bb79f6:
 *
 *   node test/released/write-journals.mjs ../thea-2bb79f6
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { FETCH, here, node, ROBOT, sample, samples, STATE, STOP } from './samples.mjs';

const RULE = `controls:
  rules:
    one_thing:
      says: Hold one thing at a time.
      initial: empty
      states:
        empty: { on: { pick_object.success: full } }
        full: { forbid: [pick_object] }
`;

await sample('held', ROBOT, STATE, (dir) => node(dir, STOP));
await sample('latched', ROBOT, STATE, (dir) => node(dir, STOP, 1, { ARM: 'stuck' }));
await sample('ruled', { ...ROBOT, 'config.yaml': ROBOT['config.yaml'] + RULE }, STATE, (dir) => node(dir, FETCH));
writeFileSync(join(here, 'files/journals.json'), `${JSON.stringify(samples, null, 2)}\n`);
