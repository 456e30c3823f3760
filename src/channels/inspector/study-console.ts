/** The console of a study on a real robot. It shows no Task, since that would give its variant away. */
import type { Harness } from '../../runtime/harness.ts';
import type { ConsoleAccess } from './feed.ts';
import { serveConsole } from './server.ts';
import type { Ack, StudyInfo } from './wire.ts';

interface Asked extends Omit<StudyInfo, 'name'> {
  answer(id: string, choice: string): boolean;
  onChange(listener: () => void): void;
}

export async function startStudyConsole(
  name: string,
  person: Asked,
  study: { stop(reason: string): Promise<Ack> },
  port = 0,
): Promise<{ url: string; attach(harness: Harness): void; close(): Promise<void> }> {
  const consoleAccess: ConsoleAccess = {
    sees: () => false,
    info: () => ({
      user: 'study',
      role: 'study',
      running: [],
      waiting: [],
      study: { name, status: person.status, prompt: person.prompt },
    }),
    async command(command) {
      if (command.type === 'stop') return study.stop('someone pressed Stop in the console');
      if (command.type !== 'answer') return { outcome: 'refused', message: 'A study takes only answers and a stop.' };
      if (person.answer(command.id, command.text)) return { outcome: 'done', message: '' };
      return { outcome: 'refused', message: 'That question is no longer open.' };
    },
  };
  const { hub, url, close } = await serveConsole(port, { consoleAccess });
  person.onChange(hub.changed);
  return { url, attach: (harness) => void hub.attach(harness), close: () => (hub.changed(), close()) };
}
