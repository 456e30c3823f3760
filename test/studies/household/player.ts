/** A script in a model's place. It knows only what a model gets: the Brief, the results and the pictures. */
import sharp from 'sharp';

export type Script = (robot: Player) => Promise<string>;
type Colour = (red: number, green: number, blue: number) => boolean;

const ATTEMPTS = 5;

export class Player {
  request: any;
  decisions = 1;
  protected readonly respond: (response: object) => Promise<any>;

  constructor(first: any, respond: (response: object) => Promise<any>) {
    this.request = first;
    this.respond = respond;
  }

  async call(name: string, input: object): Promise<any> {
    this.decisions++;
    this.request = await this.respond({ tool_calls: [{ name, input }] });
    return JSON.parse(this.request.messages.findLast(({ role }: any) => role === 'tool').content);
  }

  /** Tries again only where the result says that this may help. */
  async insist(name: string, input: object): Promise<any> {
    for (let attempt = 1; ; attempt++) {
      const result = await this.call(name, input);
      if (result.success || attempt === ATTEMPTS || !/another try may work/i.test(result.reason)) return result;
    }
  }

  get brief(): string {
    return this.request.messages.at(-1).content;
  }

  refs(label: string): string[] {
    return Array.from(this.brief.matchAll(new RegExp(`^- (\\S+): ${label};`, 'gm')), ([, ref]) => ref!);
  }

  line(ref: string): string {
    return new RegExp(`^- ${ref}: .*`, 'm').exec(this.brief)![0];
  }

  /** Drives to a piece of furniture, and returns the refs with this label. */
  async visit(furniture: string, label = furniture): Promise<string[]> {
    for (let turn = 0; turn < 3 && !this.refs(furniture).length; turn++)
      await this.call('move_base', { direction: 'turn_left' });
    await this.call('navigate_to', { target: `${furniture}_1` });
    return this.refs(label);
  }

  /** The refs with this label, on that piece of furniture. */
  find(furniture: string, label: string): Promise<string[]> {
    return this.visit(furniture, label);
  }

  async tour(furniture: string[]): Promise<void> {
    for (const each of furniture) await this.visit(each);
  }

  async carryAll(targets: string[], furniture: string): Promise<void> {
    for (const target of targets) await this.carry(target, furniture);
  }

  /** The close-up of each. */
  async pictures(refs: string[]): Promise<any[]> {
    const pictures: any[] = [];
    for (const obj of refs) {
      await this.call('get_image', { obj });
      pictures.push(this.request.messages.at(-1).images.at(-1));
    }
    return pictures;
  }

  async take(target: string, grip?: string): Promise<any> {
    await this.call('navigate_to', { target });
    return this.insist('pick_object', { target, grip });
  }

  async put(target: string, furniture: string): Promise<any> {
    await this.visit(furniture);
    return this.call('place_object', { target, destination: `${furniture}_1` });
  }

  async carry(target: string, furniture: string, grip?: string): Promise<any> {
    const taken = await this.take(target, grip);
    return taken.success ? this.put(target, furniture) : taken;
  }

  async slide(verb: 'open' | 'close'): Promise<void> {
    await this.visit('cabinet');
    await this.call('navigate_to', { target: 'drawer_1' });
    await this.insist(`${verb}_drawer`, { target: 'drawer_1' });
  }

  /** The refs in the order of how much of the middle of their close-ups has this colour, least first. */
  async rank(refs: string[], colour: Colour): Promise<string[]> {
    const counts = new Map<string, number>();
    for (const [index, { data: shown }] of (await this.pictures(refs)).entries()) {
      const [ref, picture] = [refs[index]!, sharp(Buffer.from(shown, 'base64'))];
      const { data, info } = await picture.removeAlpha().raw().toBuffer({ resolveWithObject: true });
      let count = 0;
      for (let at = 0; at < data.length; at += 3) {
        const central = Math.abs(((at / 3) % info.width) / info.width - 0.5) < 0.2;
        if (central && colour(data[at]!, data[at + 1]!, data[at + 2]!)) count++;
      }
      counts.set(ref, count);
    }
    return refs.toSorted((a, b) => counts.get(a)! - counts.get(b)!);
  }
}

const step = (tool: string, input: object, retries = 0) => ({ tool, arguments: input, retries });
const taking = (target: string, grip?: string) => [
  step('navigate_to', { target }),
  step('pick_object', { target, grip }, 3),
];
const putting = (target: string, furniture: string) => [
  step('navigate_to', { target: `${furniture}_1` }),
  step('place_object', { target, destination: `${furniture}_1` }),
];

/** The same moves, each as one plan. It goes on call by call only where it lacks a ref. */
export class Planner extends Player {
  /** Resolves to the result of the step that it ended at, or to why it ended between two. */
  async plan(...steps: object[]): Promise<any> {
    const { steps: record, ...result } = await this.call('run_steps', { steps });
    const reason = record.map((each: any) => each.reason ?? '').join(' ');
    return result.success || result.kind === 'failed' ? { ...record.at(-1), reason } : result;
  }

  async find(furniture: string, label: string) {
    return this.refs(label).length ? this.refs(label) : super.find(furniture, label);
  }

  async tour(furniture: string[]) {
    const known = furniture.filter((each) => this.refs(each).length);
    await this.plan(...known.map((each) => step('navigate_to', { target: `${each}_1` })));
    await super.tour(furniture.filter((each) => !known.includes(each)));
  }

  async carryAll(targets: string[], furniture: string) {
    await this.plan(...targets.flatMap((target) => [...taking(target), ...putting(target, furniture)]));
  }

  async pictures(refs: string[]) {
    await this.plan(...refs.map((obj) => step('get_image', { obj })));
    return this.request.messages.at(-1).images.slice(-refs.length);
  }

  take(target: string, grip?: string) {
    return this.plan(...taking(target, grip));
  }

  put(target: string, furniture: string) {
    return this.refs(furniture).length ? this.plan(...putting(target, furniture)) : super.put(target, furniture);
  }

  async carry(target: string, furniture: string, grip?: string) {
    if (this.refs(furniture).length) return this.plan(...taking(target, grip), ...putting(target, furniture));
    return super.carry(target, furniture, grip);
  }

  async slide(verb: 'open' | 'close') {
    if (!this.refs('drawer').length) await this.visit('cabinet');
    await this.plan(step('navigate_to', { target: 'drawer_1' }), step(`${verb}_drawer`, { target: 'drawer_1' }, 3));
  }
}

/** A model for one Task. What the script returns is its report, and it stands by that if it is sent back. */
export function playing(script: Script, Kind = Player) {
  let decide: (response: object) => void;
  let resume: ((request: any) => void) | undefined;
  const respond = (response: object) => new Promise((resolve) => ((resume = resolve), decide(response)));
  return {
    name: 'a script',
    call: (request: any) =>
      new Promise<any>((resolve, reject) => {
        decide = resolve;
        if (resume) return resume(request);
        script(new Kind(request, respond))
          .then(
            (text) => (resume = () => decide({ text }))(),
            (error) => (resume = () => decide(Promise.reject(error)))(),
          )
          .catch(reject);
      }),
  };
}
