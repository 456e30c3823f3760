/** Routines as YAML files in one folder, each under its own name. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { routineName, routineSchema } from '../../actors/routines/schema.ts';
import { parseYamlFile } from '../../config/yaml-file.ts';
import { decodeText, shown } from '../../files/text-file.ts';
import { ConfigError, isMissing, messageOf, type Routine, type RoutineSource } from '../../protocols/index.ts';

const MAX_ROUTINES = 100;
const MAX_BYTES = 64 * 1024;
const EXTENSION = /\.ya?ml$/i;

export class RoutineFolder implements RoutineSource {
  readonly #dir: string;
  #latest?: { stamp: string; read: ReturnType<RoutineSource['read']> };

  constructor(dir: string) {
    this.#dir = dir;
  }

  /** A file with a mistake costs only that routine. */
  read(): ReturnType<RoutineSource['read']> {
    const problems = new Map<string, string>();
    const attempt = <T>(name: string, work: () => T): T[] => {
      try {
        return [work()];
      } catch (error) {
        if (!isMissing(error)) problems.set(name, messageOf(error));
        return [];
      }
    };
    const files = attempt('', () => readdirSync(this.#dir))
      .flat()
      .filter((file) => EXTENSION.test(file) && !file.startsWith('.'))
      .sort();
    const nameOf = (file: string): string => file.replace(EXTENSION, '');
    const changes = files.map((file) => attempt(nameOf(file), () => statSync(join(this.#dir, file)).ctimeMs));
    const stamp = JSON.stringify([files, changes]);
    if (stamp === this.#latest?.stamp) return this.#latest.read;
    const routines = files.flatMap((file, at) =>
      attempt(nameOf(file), () => {
        const path = join(this.#dir, file);
        if (at >= MAX_ROUTINES) throw new Error(`${shown(path)}: a folder holds at most ${MAX_ROUTINES} routines.`);
        if (files.some((other) => other !== file && nameOf(other) === nameOf(file)))
          throw new Error(`${shown(path)}: another file has the same name. Keep one.`);
        return readRoutine(path, nameOf(file));
      }),
    );
    return (this.#latest = { stamp, read: { routines, problems } }).read;
  }
}

function readRoutine(path: string, name: string): Routine {
  const [file, info] = [shown(path), statSync(path)];
  const misnamed = routineName.safeParse(name).error;
  if (misnamed) throw new ConfigError(`${file}: ${misnamed.issues[0]!.message}.`);
  if (!info.isFile() || info.size > MAX_BYTES)
    throw new ConfigError(`${file}: a routine is a plain file of at most ${MAX_BYTES / 1024} KiB.`);
  const yaml = parseYamlFile(decodeText(readFileSync(path), file).replace(/\r\n?/g, '\n'), file, 'steps');
  const { data, error } = routineSchema.safeParse(yaml.raw);
  if (data) return { name, description: data.description, inputs: data.inputs, steps: data.steps };
  const [{ path: place, message }] = error.issues as [(typeof error.issues)[number]];
  throw new ConfigError(
    yaml.describe({ path: place as string[], message: place.length ? `${message}.` : `${file}: ${message}.` }),
  );
}
