/** The console of one user. */
import type { TaskCommand } from '../../protocols/index.ts';
import { clip } from '../../text/clip.ts';
import type { ConsoleAccess } from '../inspector/feed.ts';
import type { ServedTask } from './served-task.ts';
import type { Service } from './service.ts';
import type { User } from './users.ts';

const titleOf = ({ record }: ServedTask): string => clip(record.instruction, 200);

export function consoleAccessOf(service: Service, user: User): ConsoleAccess {
  let latest: ServedTask | undefined;
  return {
    sees: (owner) => service.users.sees(user, owner),
    info: () => ({
      user: user.name,
      role: user.role,
      cannotStart: service.cannotStart(user),
      running: service.running.map(({ record }) => record.user),
      waiting: service.waiting
        .filter(({ record }) => record.user === user.name)
        .map((job) => ({ id: job.id, title: titleOf(job), place: job.place })),
      dropped:
        latest?.ended && !latest.started ? { title: titleOf(latest), why: latest.record.outcome!.error! } : undefined,
    }),
    async command(command, task = '') {
      if (command.type === 'stop') return service.stop(user);
      if (service.users.spend(user)) return { outcome: 'refused', message: 'Too many requests. Wait a few seconds.' };
      if (command.type === 'cancel' && !task) return service.cancel(user);
      if (command.type === 'resume') return service.resume(user);
      if (command.type !== 'instruction') return service.command(user, task, command as TaskCommand);
      latest = await service.jobs.get((await service.submit(user, { text: command.text })).id);
      return { outcome: 'done', message: '' };
    },
  };
}
