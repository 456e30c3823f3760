import type { Config, Transport } from '../../protocols/index.ts';

const withArm = (config: Config, lerobot?: Config['robot']['lerobot']): Config => ({
  ...config,
  robot: { ...config.robot, lerobot },
});
const named = ({ robot }: Config): boolean => robot.lerobot !== undefined;

export const lerobot: Transport = {
  real: true,
  sections: ['robot'],
  named,
  async addresses({ robot }) {
    const { deviceAddress } = await import('../addresses.ts');
    return deviceAddress(robot.lerobot!.port).map((address) => ({ address, halted: true }));
  },
  open: (config) => [import('./open.ts').then(({ openArm }) => openArm(config))],
  halts: named,
  reach: (config) => (named(config) ? [import('./open.ts').then(({ reachArm }) => reachArm(onlyHalt(config)))] : []),
  narrow: {
    none: (config) => withArm(config),
    simulation: (config) => withArm(config),
    // Two processes on one bus garble each other. The kit's own watchdog does the keeper's work.
    keeper: (config) => withArm(config),
    halt: onlyHalt,
  },
};

function onlyHalt(config: Config): Config {
  const arm = config.robot.lerobot;
  return withArm(
    config,
    arm && { ...arm, cameras: {}, poses: {}, policies: {}, urdf: undefined, extend: undefined, dataset: undefined },
  );
}
