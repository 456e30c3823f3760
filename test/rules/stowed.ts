import { defineTool } from '../../src/index.ts';
import { call, rig, runTask, scripted } from '../support/rig.ts';

export const SAYS = 'Stow the arm before the base moves.';
export const STOWED = {
  says: SAYS,
  initial: 'out',
  states: {
    out: { forbid: ['drive'], on: { 'stow.success': 'stowed' } },
    stowed: { on: { 'reach.started': 'out', 'robot.resumed': 'out', 'robot.recovered': 'out' } },
  },
};

/** A robot whose Tools do as their `does` argument says. `run` makes these calls as one Task. */
export async function ruled(rules: object = { stowed: STOWED }, { config = {}, parts = {}, tools = {} }: any = {}) {
  const ran: string[] = [];
  const input = {
    type: 'object',
    properties: { does: { enum: ['throw', 'hang', 'fail'] }, over: {}, ml: { type: 'number' } },
  };
  const toolOf = (name: string) =>
    defineTool({
      name,
      description: name,
      input,
      effect: name === 'look' ? 'read' : 'motion',
      run: ({ does }: any, { signal }: any) => {
        ran.push(name);
        if (does === 'throw') throw new Error('it jammed');
        if (does === 'hang') return new Promise((_, reject) => signal.addEventListener('abort', reject));
        return does === 'fail' ? { success: false, reason: 'no' } : { success: true, run_id: name };
      },
      ...tools[name],
    });
  let model = scripted();
  const harness = await rig(
    {
      model: { call: (...args) => model.call(...args) },
      tools: ['stow', 'reach', 'drive', 'look'].map(toolOf),
      driver: { halt() {} },
      ...parts,
    },
    { ...config, controls: { ...config.controls, rules } },
  );
  async function run(...calls: (string | [string, object])[]) {
    model = scripted(...calls.map((each) => (typeof each === 'string' ? call(each) : call(...each))));
    const { results } = await runTask(harness);
    return {
      results,
      kinds: results.map(({ success, kind }) => (success ? 'ok' : (kind ?? 'failed'))),
      requests: model.requests,
    };
  }
  return { harness, ran, run };
}
