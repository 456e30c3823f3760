import type { Config, Transport } from '../../protocols/index.ts';

const withRos = (config: Config, ros?: Config['robot']['ros']): Config => ({
  ...config,
  robot: { ...config.robot, ros },
});
const halts = ({ robot }: Config): boolean => Boolean(robot.ros?.odometry || robot.ros?.joint_states);

export const ros: Transport = {
  real: true,
  sections: ['robot'],
  named: ({ robot }) => robot.ros !== undefined,
  // Several robots may be behind one bridge, each with topics of its own.
  async addresses({ robot }) {
    const { networkAddress } = await import('../addresses.ts');
    const { url, odometry, joint_states, cmd_vel } = robot.ros!;
    return [odometry, joint_states, cmd_vel]
      .flatMap((topic) => (topic ? networkAddress(url, () => topic.replace(/^\/?/, '/')) : []))
      .map((address) => ({ address, halted: true }));
  },
  open: (config) => [import('./open.ts').then(({ openRos }) => openRos(config))],
  halts,
  reach: (config, learn) =>
    halts(config) ? [import('./reach.ts').then(({ reachRos }) => reachRos(config, learn))] : [],
  narrow: {
    none: (config) => withRos(config),
    simulation: (config) => withRos(config),
    keeper: (config) => config,
    halt: (config) => withRos(config, config.robot.ros && { ...config.robot.ros, cameras: {}, lasers: [] }),
  },
};
