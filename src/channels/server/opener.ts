import type { ChannelOpener } from '../launch.ts';
import type { OneTaskDoor } from './mcp/one-task.ts';

export const server: ChannelOpener = {
  label: 'Server',
  where: () => 'over HTTP',
  sections: ['service'],
  async problems(_, config) {
    const [{ serviceSettings }, { Users }] = await Promise.all([import('./settings.ts'), import('./users.ts')]);
    // Each throws what is wrong.
    if (config) new Users(serviceSettings(config), process.env);
    return undefined;
  },
  serve: async (options, flags) => (await import('./launch.ts')).runServer(options, flags),
};

/** `thea mcp`. It is no value of `--channel`, since it takes stdin and stdout for itself. */
export const serveAgent: ChannelOpener['serve'] = async (options, flags) =>
  (await import('./mcp/stdio.ts')).runOnStdio(options, flags);

/** `/mcp` for one episode of a study. */
export const openOneTask = async (...given: ConstructorParameters<typeof OneTaskDoor>): Promise<OneTaskDoor> =>
  new (await import('./mcp/one-task.ts')).OneTaskDoor(...given);
