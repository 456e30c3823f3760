export const MODES = ['cli', 'channel', 'simulation', 'robot'] as const;
export type Mode = (typeof MODES)[number];

export const NEEDS_DRIVER =
  "Robot mode needs a driver, or nothing could stop the robot. Set robot.mcp.halt, a server's halt, robot.lerobot or robot.ros, or have the factory pass a `driver` with halt().";

/** The id of each simulated robot starts so. */
export const SIMULATED = 'simulation-';
export const isSimulated = (robotId: string): boolean => robotId.startsWith(SIMULATED);
