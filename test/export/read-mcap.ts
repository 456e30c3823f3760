import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { Ajv } from 'ajv';
import { expect } from 'vitest';
import { ROOT } from '../cli/launch.ts';

/** Opens a file with Python's reader, and checks each message against the schema that the file gives for it. */
export function readMcap(path: string) {
  const script = join(ROOT, 'test/export/read_mcap.py');
  const options = { encoding: 'utf8', maxBuffer: 2 ** 28, timeout: 50_000 } as const;
  const { schemas, messages } = JSON.parse(execFileSync(join(ROOT, '.venv/bin/python'), [script, path], options));
  const ajv = new Ajv({ strict: false, schemas });
  for (const { schema, body } of messages) expect(ajv.validate(schema, body) || ajv.errors).toBe(true);
  return { messages: messages as any[], on: (name: string): any[] => messages.filter(({ topic }) => topic === name) };
}
