/** The first thing that `thea stop` does: it tells the processes that run this file, without reading the file. */
import { realpathSync } from 'node:fs';
import { parseArgs } from 'node:util';
import { findConfig, loadEnv } from '../../config/settings-files.ts';
import { ANSWER_MARGIN_MS, type StopReply } from '../../protocols/robot.ts';
import { listed, type Running, tellToStop } from '../../store/journal/registry.ts';

export const REASON = 'someone ran `thea stop`';
/** Loading the rest of the command would hold up messages that are still on their way out. */
const SENDING_MS = 10;
const text = { type: 'string' } as const;

export const toldEarly: { process: Running; reply: Promise<StopReply | undefined> }[] = [];

/** It leaves whatever it does not understand, and every message, to the command itself. */
export async function stopEarly(args: string[]): Promise<void> {
  try {
    const options = { config: text, env: text, 'harness-factory': text, all: { type: 'boolean' } } as const;
    const { values, positionals } = parseArgs({ args, options, allowPositionals: true });
    if (positionals.join() !== 'stop') return;
    const { envFile } = await loadEnv(values.env);
    const file = values.all ? undefined : findConfig(values.config, envFile);
    const own = file && realpathSync(file);
    for (const each of listed().filter(({ config }) => values.all || (own && config === own)))
      toldEarly.push({
        process: each,
        reply: tellToStop(each, REASON, each.halt_timeout_sec * 1000 + ANSWER_MARGIN_MS),
      });
    if (toldEarly.length) await new Promise((resolve) => setTimeout(resolve, SENDING_MS));
  } catch {
    // The command says what is wrong, and stops what it can.
  }
}
