/** The routines that a session offers, and the instruction that runs one. */
import { readRoutineCall, RoutineCall } from '../actors/deciders/routine-call.ts';
import { requiredInputs } from '../actors/routines/schema.ts';
import { routineTool, runSteps } from '../actors/routines/tools.ts';
import { INTERNAL_TOOL, type ToolRegistry } from '../actors/tools/registry.ts';
import { ConfigError, type Routine, type RoutineSource, RUN_STEPS } from '../protocols/index.ts';

/** Thea's own Tools. A channel adds the last two later. */
export const RESERVED_NAMES = [RUN_STEPS, INTERNAL_TOOL, 'query_user', 'notify_user'];

export class Routines {
  offered: Routine[] = [];
  /** By name, why a routine is not offered. */
  problems = new Map<string, string>();
  readonly #tools: ToolRegistry;
  readonly #source?: RoutineSource;
  #read?: unknown;

  constructor(tools: ToolRegistry, source: RoutineSource | undefined) {
    this.#tools = tools;
    this.#source = source;
    this.refresh();
  }

  /** Takes in what has been saved, edited or deleted. No Task may be running. */
  refresh(): void {
    const tools = this.#tools;
    if (!tools.has(RUN_STEPS) && [...tools].some(({ effect }) => effect === 'motion')) tools.register(runSteps);
    const read = this.#source?.read();
    if (!read || read === this.#read) return;
    this.#read = read;
    for (const { name } of this.offered) tools.remove(name);
    const clashes = ({ name }: Routine): boolean => RESERVED_NAMES.includes(name) || tools.has(name);
    this.problems = new Map(read.problems);
    for (const { name } of read.routines.filter(clashes))
      this.problems.set(name, `The routine ${name} has the name of a Tool. Rename its file.`);
    this.offered = read.routines.filter((routine) => !clashes(routine));
    tools.register(...this.offered.map(routineTool));
  }

  /** Throws unless `/routine NAME key=value` names a routine, and its inputs. */
  deciderFor(instruction: string): RoutineCall {
    const { name, values } = readRoutineCall(instruction);
    const routine = this.offered.find((each) => each.name === name);
    if (!routine) {
      const names = this.offered.map((each) => each.name).join(', ');
      const known = names ? `There are: ${names}.` : 'None is saved. `thea routine save NAME` keeps the latest Task.';
      throw new ConfigError(
        this.problems.get(name) ?? `${name ? `No routine is named "${name}".` : 'Name a routine.'} ${known}`,
      );
    }
    const inputs = Object.keys(routine.inputs);
    const stray = Object.keys(values).find((key) => !inputs.includes(key));
    if (stray !== undefined)
      throw new ConfigError(`${name} has no input "${stray}". It has: ${inputs.join(', ') || 'none'}.`);
    const lacking = requiredInputs(routine).filter((key) => !Object.hasOwn(values, key));
    if (lacking.length) throw new ConfigError(`${name} needs ${lacking.map((key) => `${key}=…`).join(' ')}`);
    return new RoutineCall(name, values);
  }
}
