import type { ChannelOpener } from '../launch.ts';

export const terminal: ChannelOpener = {
  label: 'Terminal',
  where: () => 'in the terminal',
  serve: async (options, flags) => (await import('./launch.ts')).runInTerminal(options, flags),
};
