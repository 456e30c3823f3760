import type { ServerConfig } from '../../config/schema.ts';
import { mayHoldSecret } from '../../config/secret-patterns.ts';
import { fillVariables } from '../../config/server-variables.ts';
import type { Config } from '../../protocols/index.ts';

/** These families hold some secrets too, such as NVIDIA_API_KEY. */
const PASSED = [
  /^(HOME|LOGNAME|USER|PATH|SHELL|TERM|TZ|TMPDIR|LANG|LC_\w+|DISPLAY|XAUTHORITY|XDG_RUNTIME_DIR)$/,
  /^(ROS|RMW|RCL|RCUTILS|AMENT|COLCON|CYCLONEDDS|FASTDDS|FASTRTPS|ZENOH)_|^(NDDS\w*|CMAKE_PREFIX_PATH)$/,
  /^(PYTHON\w*|PYENV_\w+|VIRTUAL_ENV|CONDA_PREFIX)$/,
  /^(LD_LIBRARY_PATH|DYLD_\w*LIBRARY_PATH|CUDA_\w+|NVIDIA_\w+|OPENCV_\w+)$/,
];

/** What a robot's process needs in order to run, what its entry asks for, and none of our keys. */
export function environmentFor(server: ServerConfig, { llm, evaluation, servers }: Config): NodeJS.ProcessEnv {
  const { inherit_env } = server;
  const tokens = servers.flatMap((each) => fillVariables(each, {}).secretNames);
  const ourKeys = [llm.api_key_env, evaluation.llm?.api_key_env, ...tokens];
  const asked = (name: string): boolean => (Array.isArray(inherit_env) ? inherit_env.includes(name) : inherit_env);
  const usual = (name: string): boolean =>
    PASSED.some((family) => family.test(name)) && !mayHoldSecret(name) && !ourKeys.includes(name);
  const inherited = Object.entries(process.env).filter(([name]) => asked(name) || usual(name));
  return { ...Object.fromEntries(inherited), ...server.env };
}
