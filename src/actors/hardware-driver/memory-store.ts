import type { RuleHistory, RobotStore } from '../../protocols/robot.ts';
import { hear, overtakes } from '../../protocols/rule-history.ts';

/** For a robot with no state folder. The driver chart is then the only record, but for what the rules have heard. */
export function memoryStore(): RobotStore {
  let heard: RuleHistory | undefined;
  return {
    open: async () => ({ condition: 'clear' }),
    acquire: async () => ({ condition: 'clear', waited: false }),
    release: () => {},
    async append(entry) {
      const overtaken = overtakes(heard, entry);
      if (overtaken) throw new Error(overtaken);
      heard = hear(heard, { ...entry, by: 'this process' });
    },
    readHeard: async () => heard,
    close: async () => {},
  };
}
