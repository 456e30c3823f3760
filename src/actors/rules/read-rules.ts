/** A session's rules, from its configuration and from its code, checked against its Tools. */
import { type AnyStateMachine, createMachine } from 'xstate';
import { ConfigError, type ConfigProblem } from '../../protocols/errors.ts';
import type { Config, HarnessParts, Tool } from '../../protocols/index.ts';
import { isMapping } from '../../text/json.ts';
import { nearest } from '../../text/nearest.ts';
import { compileRule, ROBOT_EVENTS, type Rule, TOOL_EVENTS, toolOf } from './rule.ts';

type Written = Config['controls']['rules'][string];

const TIP = ['x_m', 'y_m', 'z_m', 'pitch_deg', 'yaw_deg'];

export function readRules({ controls }: Config, { rules: coded = {} }: HarnessParts, tools: readonly Tool[]): Rule[] {
  if (Array.isArray(coded) || 'root' in coded)
    throw new ConfigError('`rules` must give each machine by name: { stowed: machine }.');
  const problems: ConfigProblem[] = [];
  const attempt = (name: string, path: string[], machine: () => AnyStateMachine): Rule[] => {
    try {
      const rule = compileRule(name, machine(), path);
      problems.push(...mistakesIn(rule, tools).map((message) => ({ path, message })));
      return [rule];
    } catch (error) {
      if (!(error instanceof ConfigError)) throw error;
      problems.push(...error.problems);
      return [];
    }
  };
  const rules = [
    ...Object.entries(controls.rules).flatMap(([name, written]) => {
      const path = ['controls', 'rules', name];
      if (Object.hasOwn(coded, name)) problems.push({ path, message: 'a rule in code has this name too. Rename one.' });
      return attempt(name, path, () => machineOf(written, path));
    }),
    ...Object.entries(coded).flatMap(([name, machine]) => attempt(name, ['rules', name], () => machine)),
  ];
  if (problems.length) throw new ConfigError(problems);
  return rules;
}

function machineOf({ says, initial, on, states }: Written, path: string[]): AnyStateMachine {
  const names = Object.keys(states);
  const known = (name: string | undefined, ...at: string[]): string => {
    if (name !== undefined && names.includes(name)) return name;
    const message =
      name === undefined || !names.length
        ? `name one of its states: ${names.join(', ') || 'it has none'}.`
        : `there is no state "${name}". The nearest is "${nearest(name, names)}".`;
    throw new ConfigError([{ path: [...path, ...at], message }]);
  };
  const targets = (given: Written['on'], prefix: string, ...at: string[]): Record<string, string> =>
    Object.fromEntries(
      Object.entries(given).map(([event, next]) => [
        event,
        prefix + known((typeof next === 'string' ? next : next.target).replace(/^\./, ''), ...at, 'on', event),
      ]),
    );
  return createMachine({
    description: says,
    initial: known(initial ?? (names.length === 1 ? names[0] : undefined), 'initial'),
    on: targets(on, '.'),
    states: Object.fromEntries(
      Object.entries(states).map(([name, state]) => [
        name,
        { meta: { forbid: state?.forbid }, on: targets(state?.on ?? {}, '', 'states', name) },
      ]),
    ),
  });
}

function mistakesIn({ events, nodes }: Rule, tools: readonly Tool[]): string[] {
  const names = tools.map(({ name }) => name);
  const hint = (word: string, known: string[]): string =>
    known.length ? ` The nearest is "${nearest(word, known)}".` : '';
  const spoken = [...ROBOT_EVENTS, ...names.flatMap((name) => TOOL_EVENTS.map((what) => `${name}.${what}`))];
  const isEvent = (event: string): boolean =>
    event === '*' || spoken.includes(event) || (event.endsWith('.*') && ['robot', ...names].includes(toolOf(event)));
  const ofEvents = events
    .filter((event) => !isEvent(event))
    .map((event) => `there is no event "${event}".${hint(event, spoken)}`);
  const ofTools = nodes
    .flatMap(({ forbid }) => forbid)
    .flatMap(({ tool, when = '' }) => {
      if (!names.includes(tool)) return [`no Tool is named "${tool}".${hint(tool, names)}`];
      const { properties } = tools[names.indexOf(tool)]!.inputSchema;
      const used = Array.from(when.matchAll(/\bargs\.(\w+)\b(?!\()/g), ([, name]) => name!);
      const strays = isMapping(properties) ? used.filter((name) => !Object.hasOwn(properties, name)) : [];
      const ofTip = Array.from(when.matchAll(/(?<![\w.'"])tip\.(\w+)/g), ([, name]) => name!);
      return [
        ...ofTip.filter((name) => !TIP.includes(name)).map((name) => `the tip has no "${name}".${hint(name, TIP)}`),
        ...strays.map((name) => `${tool} has no argument "${name}".${hint(name, Object.keys(properties!))}`),
        ...(isMapping(properties) ? neverEqual(when, properties).map((words) => `${tool}'s ${words}`) : []),
      ];
    });
  return [...new Set([...ofEvents, ...ofTools])];
}

/** Comparisons of an argument with a text that its schema does not allow. They would never forbid anything. */
function neverEqual(when: string, properties: Record<string, unknown>): string[] {
  return [...when.matchAll(/\bargs\.(\w+) *[=!]= *(["'])([^"'\\]*)\2(?! *[+.])/g)].flatMap(([, name, , text]) => {
    const { enum: values, type } = (properties[name!] ?? {}) as { enum?: unknown[]; type?: string };
    if (values && !values.includes(text)) return `${name} is never "${text}". It is one of: ${values.join(', ')}.`;
    return ['number', 'integer', 'boolean'].includes(type!) ? `${name} is never "${text}". Its type is ${type}.` : [];
  });
}
