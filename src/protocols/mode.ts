export type Mode = 'cli' | 'channel' | 'simulation' | 'robot';

export const NEEDS_DRIVER =
  "Robot mode needs a driver, or nothing could stop the robot. Set robot.mcp.halt, a server's halt or robot.ros, or have the factory pass a `driver` with halt().";
