/** The question before a motion that a command starts by itself. */
import { createInterface } from 'node:readline';
import type { Screen } from '../../channels/terminal/screen.ts';

export type Confirm = (question: string) => Promise<boolean>;

/** With `yes` it only says what will happen. Anything but a yes, such as the end of the input, is a no. */
export function asker({ yes }: { yes?: boolean }, screen: Screen, signal: AbortSignal): Confirm {
  const reader = yes ? undefined : createInterface({ input: process.stdin, terminal: false, signal });
  const answers = reader?.[Symbol.asyncIterator]();
  return async (question) => {
    screen.line(answers ? `${question} Is everyone clear, with the emergency stop in reach? [y/N]` : question);
    return !answers || /^y(es)?$/i.test(String((await answers.next()).value).trim());
  };
}
