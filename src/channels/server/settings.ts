/** The `service` section. `parseConfig` leaves it alone, since a factory may have had a section of that name. */
import { z } from 'zod';
import { count, names, seconds, section, text } from '../../config/config-fields.ts';
import type { Config } from '../../config/schema.ts';
import { ConfigError } from '../../protocols/errors.ts';

export const ROLES = ['watch', 'operate', 'admin', 'agent'] as const;

const schema = section({
  users: z
    .record(
      z.string().regex(/^[\w.@-]{1,64}$/, 'a name may hold only letters, digits and _ . @ -'),
      z.strictObject({ role: z.enum(ROLES), token_env: text }),
    )
    .default({}),
  hosts: names.default([]),
  requests_per_sec: count.default(20),
  agent_idle_sec: seconds.default(15),
});

export type ServiceSettings = z.output<typeof schema>;

export function serviceSettings(config: Config): ServiceSettings {
  const { data, error } = schema.safeParse(config.service ?? undefined);
  if (data) return data;
  throw new ConfigError(
    error.issues.map((issue) => ({
      path: ['service', ...(issue.path as string[])],
      message: `${issue.code === 'invalid_key' ? issue.issues[0]!.message : issue.message}.`,
    })),
  );
}
