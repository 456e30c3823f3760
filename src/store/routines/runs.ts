/** The record of the runs of saved routines: one line as each begins, and one as it ends. */
import { hash } from 'node:crypto';
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import type { Routine, TheaEvent } from '../../protocols/index.ts';
import { jsonLines, parseJson } from '../../text/json.ts';

const VERSION = 1;
/** Past this the file becomes the older one of two. */
const MAX_BYTES = 2 ** 20;

const lineSchema = z.object({
  version: z.literal(VERSION),
  /** Of the robot, and of the routine as it was then. */
  key: z.string(),
  name: z.string(),
  run: z.string(),
  time: z.string(),
  ending: z.string().optional(),
  verified: z.boolean().optional(),
  reason: z.string().optional(),
});

export type RoutineRunRecord = z.output<typeof lineSchema>;

export class RoutineRuns {
  readonly #dir: string;
  readonly #file: string;
  readonly #robot: string;

  /** `robot` tells a simulator's runs from a real robot's. */
  constructor(stateDir: string, robot: string) {
    this.#dir = stateDir;
    this.#file = join(stateDir, 'routine-runs.jsonl');
    this.#robot = robot;
  }

  /** Throws if the line cannot be written. */
  hear(event: TheaEvent, routines: readonly Routine[]): void {
    const ends = event.type === 'routine_ended';
    if (!ends && !(event.type === 'tool_result' && event.success)) return;
    const routine = routines.find(({ name }) => name === event.name);
    if (!routine) return;
    const line: RoutineRunRecord = {
      version: VERSION,
      key: this.#keyOf(routine),
      name: routine.name,
      run: `${event.task_id}_${ends ? event.opened_in : event.turn}`,
      time: event.time,
      ...(ends && { ending: event.ending, verified: event.verified, reason: event.result.reason as string }),
    };
    mkdirSync(this.#dir, { recursive: true, mode: 0o700 });
    if ((statSync(this.#file, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES)
      renameSync(this.#file, `${this.#file}.1`);
    appendFileSync(this.#file, jsonLines([line]), { mode: 0o600 });
  }

  /** Those since its steps or inputs were last edited, oldest first. One with no `ending` is under way, or was cut short. */
  of(routine: Routine): RoutineRunRecord[] {
    const key = this.#keyOf(routine);
    const lines = [`${this.#file}.1`, this.#file]
      .flatMap((file) => (existsSync(file) ? readFileSync(file, 'utf8').split('\n') : []))
      .flatMap((text) => (text.includes(key) && lineSchema.safeParse(parseJson(text)).data) || []);
    return [...new Map(lines.map((line) => [line.run, line])).values()];
  }

  #keyOf({ name, inputs, steps }: Routine): string {
    return hash('sha256', JSON.stringify([this.#robot, name, inputs, steps])).slice(0, 16);
  }
}
