/** What has passed, what has changed since, and the run that brings the two together. */
import { readFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { writeFileAtomic } from '../files/text-file.ts';
import { ConfigError } from '../protocols/errors.ts';
import { type Atlas, findAtlas } from './atlas.ts';
import { contentHash, coveredFiles, RECORD_DIR } from './files.ts';
import type { GateStatus } from './findings.ts';
import { runGate, takesFiles } from './gates.ts';
import { lapseOf } from './lessons.ts';

const MAX_NAMED = 10;

const lastSchema = z.object({ status: z.enum(['passed', 'failed']), time: z.string(), reason: z.string().optional() });

/** For each gate: its last result, the command that passed, and the content of each file that it passed on. */
const recordSchema = z.object({
  version: z.literal(1),
  gates: z.array(
    z.object({
      name: z.string(),
      command: z.string(),
      files: z.array(z.tuple([z.string(), z.string()])),
      last: lastSchema.optional(),
    }),
  ),
});

interface GateState {
  name: string;
  command: string;
  /** The hash of each file that is routed to it now. */
  routed: Map<string, string>;
  /** The hash of each file when this command last passed on it. */
  passed: Map<string, string>;
  last?: z.output<typeof lastSchema>;
}

export interface GateResult {
  name: string;
  command: string;
  status: 'passed' | 'failed' | 'skipped';
  files: string[];
  reason?: string;
}

export interface Verification {
  ok: boolean;
  files: number;
  unrouted: string[];
  gates: GateResult[];
  unguarded: { lesson: string; reason: string }[];
}

const recordPath = ({ dir }: Atlas): string => join(dir, RECORD_DIR, 'verified.json');

async function survey(atlas: Atlas): Promise<{ files: string[]; unrouted: string[]; gates: GateState[] }> {
  // A record that cannot be read says that nothing has passed.
  const record = await readFile(recordPath(atlas), 'utf8')
    .then((text) => recordSchema.parse(JSON.parse(text)).gates)
    .catch(() => []);
  const gates = [...atlas.gates].map(([name, command]): GateState => {
    const known = record.find((gate) => gate.name === name && gate.command === command);
    return { name, command, routed: new Map(), passed: new Map(known?.files), last: known?.last };
  });
  const files = await coveredFiles(atlas.dir);
  const unrouted: string[] = [];
  for (const file of files) {
    const names = atlas.gatesOf(file);
    if (!names) unrouted.push(file);
    if (!names?.length) continue;
    const hash = await contentHash(join(atlas.dir, file));
    for (const gate of gates) if (names.includes(gate.name)) gate.routed.set(file, hash);
  }
  return { files, unrouted, gates };
}

/** Files that are new, edited or gone since the gate passed. */
function changedFor({ routed, passed }: GateState): string[] {
  return [...new Set([...routed.keys(), ...passed.keys()])].filter((file) => routed.get(file) !== passed.get(file));
}

const unguardedIn = ({ lessons }: Atlas, files: string[]): Verification['unguarded'] =>
  lessons.flatMap((lesson) => {
    const reason = lapseOf(lesson, files);
    return reason ? { lesson: lesson.name, reason } : [];
  });

/** It runs no gate, and writes nothing. */
export async function statusOf(
  atlas: Atlas,
): Promise<{ files: string[]; gates: GateStatus[] } & Pick<Verification, 'unguarded'>> {
  const { files, gates } = await survey(atlas);
  const statuses = gates.map((gate) => ({
    name: gate.name,
    command: gate.command,
    last: gate.last,
    due: changedFor(gate).length,
  }));
  return { files, gates: statuses, unguarded: unguardedIn(atlas, files) };
}

/** Runs the gates, and records what passes. Files are hashed first, so an edit made meanwhile counts as a change. */
export async function verify(
  atlas: Atlas,
  options: { changed: boolean; output: number; onStart: (name: string, command: string) => void },
): Promise<Verification> {
  const { files, unrouted, gates } = await survey(atlas);
  const results: GateResult[] = [];
  for (const gate of gates) {
    const { name, command, routed } = gate;
    const changed = changedFor(gate);
    const due = options.changed ? changed.filter((file) => routed.has(file)) : [...routed.keys()];
    // A file that is gone can break the others, so a gate that takes no files runs for that too.
    if (!due.length && (takesFiles(command) || !changed.length)) {
      gate.passed = routed;
      results.push({
        name,
        command,
        status: 'skipped',
        files: [],
        reason: routed.size ? 'nothing changed' : 'no file is routed to it',
      });
      continue;
    }
    // An earlier pass is void from here on, also if this run is killed.
    for (const file of due) gate.passed.set(file, 'void');
    gate.last = { status: 'failed', time: new Date().toISOString(), reason: 'it has not ended' };
    await save(atlas, gates);
    options.onStart(name, command);
    const reason = await runGate(atlas, command, due, options.output);
    if (!reason) gate.passed = routed;
    gate.last = { status: reason ? 'failed' : 'passed', time: new Date().toISOString(), reason };
    results.push({ name, command, status: gate.last.status, files: due, reason });
  }
  await save(atlas, gates);
  const unguarded = unguardedIn(atlas, files);
  const ok = !unrouted.length && !unguarded.length && results.every(({ status }) => status !== 'failed');
  return { ok, files: files.length, unrouted, gates: results, unguarded };
}

async function save(atlas: Atlas, states: GateState[]): Promise<void> {
  const gates = states.map(({ name, command, passed, last }) => ({ name, command, files: [...passed], last }));
  await writeFileAtomic(join(atlas.dir, RECORD_DIR, '.gitignore'), '*\n');
  await writeFileAtomic(recordPath(atlas), JSON.stringify({ version: 1, gates }));
}

/** For `robot.require_verified`: throws, and names them, while routed files have changed since their gates passed. */
export async function requireVerified({ configFile }: { configFile?: string }): Promise<void> {
  const atlas = await findAtlas(configFile ? dirname(configFile) : '.');
  const { gates, files } = await survey(atlas);
  const [lapsed] = unguardedIn(atlas, files);
  if (lapsed)
    throw new ConfigError(`robot.require_verified is set, and of the lesson "${lapsed.lesson}", ${lapsed.reason}.`);
  const changed = [...new Set(gates.flatMap(changedFor))].sort();
  if (!changed.length) return;
  const more = changed.length > MAX_NAMED ? `, and ${changed.length - MAX_NAMED} more` : '';
  const names = changed.slice(0, MAX_NAMED).map((file) => JSON.stringify(file));
  throw new ConfigError(
    `robot.require_verified is set, and these files have changed since their gates passed: ${names.join(', ')}${more}. Run \`thea verify --changed\`.`,
  );
}
