/** Loads what the configuration asks for. Files, processes and SDKs are imported here, and only when they are needed. */
import { modelEvaluator } from './actors/evaluator/model-evaluator.ts';
import { closeAll } from './actors/session.ts';
import type { Config, LlmConfig } from './protocols/config.ts';
import type { ModelProtocol } from './protocols/model.ts';
import type { HarnessParts } from './protocols/parts.ts';
import type { RobotStore } from './protocols/robot.ts';

async function modelFor(llm: LlmConfig, config: Config): Promise<ModelProtocol> {
  const { createModel } = await import('./actors/model/providers.ts');
  return createModel(llm, { baseDir: config.paths.base_dir });
}

/** Adds the configured parts to the given ones and builds on them. If that fails, it closes everything that is owned. */
export async function assemble<T>(
  config: Config,
  given: HarnessParts,
  build: (parts: HarnessParts, openStore?: () => RobotStore) => T,
): Promise<T> {
  const { llm, evaluation, skills, memory, embodiment_profile_file, servers, robot, state } = config;
  let parts = { ...given };
  try {
    if (!parts.model && llm.provider) parts.model = await modelFor(llm, config);
    if (!parts.evaluator && evaluation.llm)
      parts.evaluator = modelEvaluator(await modelFor(judgeConfig(evaluation.llm, llm), config));
    if (skills.dir || memory.dir || embodiment_profile_file) {
      const { loadContextParts } = await import('./actors/memory/load.ts');
      parts = await loadContextParts(config, parts);
    }
    if (servers.length || robot.mcp || robot.ros) {
      const { connect } = await import('./robot/connect.ts');
      parts = await connect(config, parts);
    }
    const { id } = robot;
    const { dir } = state;
    if (id === undefined || dir === undefined) return build(parts);
    const { fileStore } = await import('./robot/store/file-store.ts');
    return build(parts, () => fileStore({ dir, id, haltTimeoutSec: config.safety.halt_timeout_sec }));
  } catch (error) {
    await closeAll(parts.ownedResources ?? [], config).catch(() => {});
    throw error;
  }
}

/** A judge that names no provider uses the main one's, with its address and key. */
export function judgeConfig(judge: LlmConfig, main: LlmConfig): LlmConfig {
  const { provider, base_url, api, api_key, api_key_env, model, images } = main;
  if (judge.provider) return judge;
  return judge.base_url
    ? { provider, model, images, ...judge }
    : { provider, base_url, api, api_key, api_key_env, model, images, ...judge };
}
