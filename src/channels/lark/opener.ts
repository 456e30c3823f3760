import type { ChannelOpener } from '../launch.ts';

export const lark: ChannelOpener = {
  label: 'Lark',
  where: ({ transport }) => `on Lark (${transport})`,
  problems: async ({ transport }) => (await import('./index.ts')).larkProblems(process.env, transport),
  serve: async (options, flags) => (await import('./launch.ts')).runOnLark(options, flags),
};
