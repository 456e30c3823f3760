/** Loads what the configuration asks for. Files, processes and SDKs are imported here, and only when they are needed. */
import { modelEvaluator } from '../actors/evaluator/model-evaluator.ts';
import { MissingModel } from '../actors/model/decide.ts';
import { parseConfig } from '../config/parse-config.ts';
import type { LlmConfig } from '../config/schema.ts';
import { type Config, type ConfigInput, type HarnessParts, messageOf, type ModelProtocol } from '../protocols/index.ts';
import { currentOpening } from './opening.ts';
import { namesRealParts } from './parts/openers.ts';
import { closeAll } from './session.ts';

/** Builds the model that an `llm` section names. `baseDir` is where a relative `replay_path` is looked for. */
export async function createModel(llm: ConfigInput['llm'], options: { baseDir?: string } = {}): Promise<ModelProtocol> {
  const opening = open(llm, options.baseDir);
  if (!currentOpening().modelOptional) return opening;
  return opening.catch((error: unknown) => new MissingModel(`Thea has no model of its own: ${messageOf(error)}`));
}

async function open(llm: ConfigInput['llm'], baseDir?: string): Promise<ModelProtocol> {
  const { openModel } = await import('../providers/providers.ts');
  return openModel(parseConfig({ llm }).llm, { baseDir });
}

/** Adds the configured parts to the given ones and builds on them. If that fails, it closes everything that is owned. */
export async function assemble<T>(config: Config, given: HarnessParts, build: (parts: HarnessParts) => T): Promise<T> {
  const { llm, evaluation, skills, memory, embodiment_profile_file, robot, state } = config;
  const baseDir = config.paths.base_dir;
  let parts = { ...given };
  try {
    if (!parts.model && llm.provider) parts.model = await createModel(llm, { baseDir });
    // A judge that names no provider borrows that of the main model.
    if (!parts.evaluator && evaluation.llm && (evaluation.llm.provider || !(parts.model instanceof MissingModel)))
      parts.evaluator = modelEvaluator(await open(judgeConfig(evaluation.llm, llm), baseDir));
    if (skills.dir || memory.dir || embodiment_profile_file) {
      const { loadContextParts } = await import('../store/memory/load.ts');
      parts = await loadContextParts(config, parts);
    }
    if (config.routines.dir && !parts.routines) {
      const [{ RoutineFolder }, { resolvePath }] = await Promise.all([
        import('../store/routines/folder.ts'),
        import('../files/text-file.ts'),
      ]);
      parts.routines = new RoutineFolder(resolvePath(config.routines.dir, baseDir));
    }
    if (namesRealParts(config)) {
      const { connect } = await import('./parts/connect.ts');
      parts = await connect(config, parts);
    }
    if (robot.id !== undefined && state.dir !== undefined)
      parts.journal ??= (await import('../store/journal/file-store.ts')).fileJournal;
    return build(parts);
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
