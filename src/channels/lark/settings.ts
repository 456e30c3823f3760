/** The `LARK_*` variables. */
import type { Language } from './words.ts';

export type Env = Readonly<Record<string, string | undefined>>;
export type Transport = 'ws' | 'webhook';

export interface Settings {
  appId: string;
  appSecret: string;
  baseUrl: string;
  allowed: ReadonlySet<string>;
  botOpenId?: string;
  verificationToken?: string;
  encryptKey?: string;
  maxSkewMs: number;
  concurrency: number;
  maxSessions: number;
  sessionTtlMs: number;
  questionTimeoutMs: number;
  maxImages: number;
  imageMaxBytes: number;
  /** Plain text in place of cards. */
  raw: boolean;
  language: Language | 'auto';
  httpTimeoutMs: number;
  httpRetries: number;
  proxy?: string;
}

const HOSTS = { cn: 'https://open.feishu.cn', global: 'https://open.larksuite.com' };
/** A timer cannot wait longer than 2^31 ms. */
const MAX_SEC = 2_000_000;
const CREDENTIALS = 'Copy it from "Credentials & Basic Info" in the Lark developer console.';

/** A variable with a problem takes its default, so that every problem is found in one pass. */
export function readSettings(env: Env, transport: string): { settings: Settings; problems: string[] } {
  const problems: string[] = [];
  const text = (name: string): string | undefined => env[name]?.trim() || undefined;

  function read<T>(name: string, fallback: T, expected: string, parse: (value: string) => T | undefined): T {
    const value = text(name);
    const parsed = value === undefined ? fallback : parse(value);
    if (value !== undefined && parsed === undefined) problems.push(`${name} must be ${expected}.`);
    return parsed ?? fallback;
  }
  const whole = (name: string, fallback: number, min: number, max: number): number =>
    read(name, fallback, `a whole number from ${min} to ${max}, not "${text(name)}"`, (value) =>
      /^\d+$/.test(value) && Number(value) >= min && Number(value) <= max ? Number(value) : undefined,
    );
  const millis = (name: string, fallbackSec: number): number =>
    read(name, fallbackSec * 1000, `seconds, above 0 and at most ${MAX_SEC}, not "${text(name)}"`, (value) =>
      Number(value) > 0 && Number(value) <= MAX_SEC ? Math.ceil(Number(value) * 1000) : undefined,
    );
  const choice = <T extends string>(name: string, ...choices: [T, ...T[]]): T =>
    read(name, choices[0], `${choices.join(' or ')}, not "${text(name)}"`, (value) =>
      choices.find((each) => each === value.toLowerCase()),
    );
  // The value is not quoted back: a URL may hold a password.
  const url = (name: string): string | undefined =>
    read<string | undefined>(name, undefined, 'an http:// or https:// URL', (value) =>
      /^https?:\/\//.test(value) && URL.canParse(value) ? value.replace(/\/+$/, '') : undefined,
    );

  const region = choice('LARK_REGION', 'cn', 'global');
  const settings: Settings = {
    appId: text('LARK_APP_ID') ?? '',
    appSecret: text('LARK_APP_SECRET') ?? '',
    baseUrl: url('LARK_BASE_URL') ?? HOSTS[region],
    allowed: new Set(text('LARK_ALLOWED_OPEN_IDS')?.match(/[^\s,，]+/g)),
    botOpenId: text('LARK_BOT_OPEN_ID'),
    verificationToken: text('LARK_VERIFICATION_TOKEN'),
    encryptKey: text('LARK_ENCRYPT_KEY'),
    maxSkewMs: millis('LARK_WEBHOOK_MAX_SKEW_SEC', 300),
    concurrency: whole('LARK_DEPLOYMENT_MAX_CONCURRENCY', 1, 1, 100_000),
    maxSessions: whole('LARK_MAX_SESSIONS', 64, 1, 100_000),
    sessionTtlMs: millis('LARK_SESSION_TTL_SEC', 21_600),
    questionTimeoutMs: millis('LARK_QUERY_USER_TIMEOUT_SEC', 300),
    maxImages: whole('LARK_QUERY_USER_MAX_IMAGES', 8, 1, 20),
    imageMaxBytes: whole('LARK_IMAGE_MAX_BYTES', 10_485_760, 1, 104_857_600),
    raw: choice('LARK_RENDERING_MODE', 'auto', 'raw') === 'raw',
    language: choice('LARK_LANGUAGE', 'auto', 'en', 'zh'),
    httpTimeoutMs: millis('LARK_HTTP_TIMEOUT_SEC', 15),
    httpRetries: whole('LARK_HTTP_RETRIES', 3, 0, 20),
    proxy: url('LARK_HTTP_PROXY'),
  };

  if (!settings.appId) problems.push(`LARK_APP_ID is not set. ${CREDENTIALS}`);
  // The SDK's socket gives up on any other id, and tells nobody.
  else if (transport === 'ws' && !/^cli_[0-9a-f]{16}$/i.test(settings.appId))
    problems.push(`LARK_APP_ID must be "cli_" and 16 hex digits. ${CREDENTIALS}`);
  if (!settings.appSecret) problems.push(`LARK_APP_SECRET is not set. ${CREDENTIALS}`);
  if (transport !== 'ws' && transport !== 'webhook')
    problems.push(`The Lark transport must be ws or webhook, not "${transport}".`);
  if (transport === 'webhook' && !settings.verificationToken && !settings.encryptKey)
    problems.push(
      'A webhook needs LARK_VERIFICATION_TOKEN or LARK_ENCRYPT_KEY, or anyone could command the robot. Copy them from "Events & Callbacks" in the Lark developer console.',
    );
  return { settings, problems };
}
