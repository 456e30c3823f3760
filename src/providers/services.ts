import type { LlmConfig } from '../config/schema.ts';

export type ServiceName = Exclude<NonNullable<LlmConfig['provider']>, 'mock' | 'planner'>;

export interface ImageLimits {
  count: number;
  /** Of all the pictures of a request, as base64. */
  totalBytes: number;
  /** The shortest side that the service takes. */
  minSidePx: number;
}

/** What differs from one provider to the next. */
export interface Service {
  baseUrl: string;
  /** Where a key that starts like this belongs instead. */
  addressOfKey?: Record<string, string>;
  model: string;
  /** The variables that may hold its key, the usual one first. None if it needs no key. */
  keyVariables: string[];
  images: ImageLimits;
  /** Its addresses always end in `/v1`, so that is added where it was left off. */
  versioned?: true;
  /** Any other address is likely a server of the user's own that speaks this API. */
  imitated?: true;
  /** Claude may be behind it, which limits the characters of call ids and argument names. */
  strictNames?: true;
  /** It takes `parallel_tool_calls`. */
  singleCallSwitch?: true;
  /** It wants `max_completion_tokens` in place of `max_tokens`. */
  completionTokens?: true;
  /** It refuses an assistant message with no `reasoning_content`. */
  needsReasoning?: true;
}

export const IMAGES: ImageLimits = { count: 50, totalBytes: 16_000_000, minSidePx: 1 };

export const SERVICES: Record<ServiceName, Service> = {
  anthropic: {
    baseUrl: 'https://api.anthropic.com',
    model: 'claude-sonnet-5-6',
    keyVariables: ['ANTHROPIC_API_KEY'],
    images: { ...IMAGES, count: 100 },
    imitated: true,
    strictNames: true,
  },
  openai: {
    baseUrl: 'https://api.openai.com/v1',
    model: 'gpt-5.6-terra',
    keyVariables: ['OPENAI_API_KEY'],
    images: { ...IMAGES, count: 100 },
    imitated: true,
    singleCallSwitch: true,
    completionTokens: true,
  },
  openrouter: {
    baseUrl: 'https://openrouter.ai/api/v1',
    model: 'openai/gpt-5.6-terra',
    keyVariables: ['OPENROUTER_API_KEY'],
    images: IMAGES,
    versioned: true,
    strictNames: true,
    singleCallSwitch: true,
  },
  mimo: {
    baseUrl: 'https://token-plan-cn.xiaomimimo.com/v1',
    model: 'mimo-v2.6-flash',
    addressOfKey: { 'sk-': 'https://api.xiaomimimo.com/v1' },
    keyVariables: ['MIMO_API_KEY', 'XIAOMI_API_KEY', 'MI_API_KEY'],
    images: IMAGES,
    versioned: true,
    completionTokens: true,
    needsReasoning: true,
  },
  qwen: {
    baseUrl: 'https://dashscope.aliyuncs.com/compatible-mode/v1',
    model: 'qwen3.7-plus',
    keyVariables: ['DASHSCOPE_API_KEY'],
    images: { ...IMAGES, totalBytes: 5_000_000, minSidePx: 11 },
  },
  deepseek: {
    baseUrl: 'https://api.deepseek.com/v1',
    model: 'deepseek-flash',
    keyVariables: ['DEEPSEEK_API_KEY'],
    images: IMAGES,
    needsReasoning: true,
  },
  ollama: {
    baseUrl: 'http://localhost:11434/v1',
    model: 'qwen3-vl',
    keyVariables: [],
    images: IMAGES,
    versioned: true,
  },
};
