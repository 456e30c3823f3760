import type { LlmConfig, ModelProtocol } from '../protocols/index.ts';
import { ConfigError } from '../protocols/errors.ts';
import { type Endpoint, type Environment, resolveEndpoint, variable } from './endpoint.ts';
import { toModelError } from './failures.ts';
import { mockModel } from './replay.ts';
import { SERVICES } from './services.ts';
import { type Adapter, toWire } from './wire.ts';

const ADAPTERS: Record<Endpoint['api'], (endpoint: Endpoint) => Promise<Adapter>> = {
  chat: async (endpoint) => (await import('./chat.ts')).chatAdapter(endpoint),
  responses: async (endpoint) => (await import('./responses.ts')).responsesAdapter(endpoint),
  messages: async (endpoint) => (await import('./anthropic.ts')).anthropicAdapter(endpoint),
};

/** Builds the model that `llm` names. No SDK is loaded and nothing is sent until its first call. */
export async function openModel(
  llm: LlmConfig,
  { baseDir, env = process.env }: { baseDir?: string; env?: Environment } = {},
): Promise<ModelProtocol> {
  const { provider } = llm;
  if (!provider) throw new ConfigError(`llm.provider is not set. Choose ${Object.keys(SERVICES).join(', ')} or mock.`);
  if (provider === 'planner')
    throw new ConfigError(
      'The provider "planner" works only in the built-in world: use `thea demo` or `thea --mode simulation`, or choose another provider.',
    );
  if (provider === 'mock') return mockModel(llm.replay_path || variable(env, 'LLM_REPLAY'), baseDir);

  const endpoint = resolveEndpoint(provider, llm, env);
  let adapter: Promise<Adapter> | undefined;
  return {
    name: `${provider}/${endpoint.model}`,
    async call(request, options) {
      const send = await (adapter ??= ADAPTERS[endpoint.api](endpoint));
      const wire = await toWire(request, endpoint);
      try {
        options.signal.throwIfAborted();
        return wire.readBack(await send(wire.request, options));
      } catch (error) {
        options.signal.throwIfAborted();
        throw toModelError(error, endpoint);
      }
    },
  };
}
