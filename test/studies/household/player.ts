/** A script in a model's place. It knows only what a model gets: the Brief, the results and the pictures. */
import sharp from 'sharp';

export type Script = (robot: Player) => Promise<string>;
type Colour = (red: number, green: number, blue: number) => boolean;

const ATTEMPTS = 5;

export class Player {
  request: any;
  readonly #respond: (response: object) => Promise<any>;

  constructor(first: any, respond: (response: object) => Promise<any>) {
    this.request = first;
    this.#respond = respond;
  }

  async call(name: string, input: object): Promise<any> {
    this.request = await this.#respond({ tool_calls: [{ name, input }] });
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
    for (const ref of refs) {
      await this.call('get_image', { obj: ref });
      const picture = sharp(Buffer.from(this.request.messages.at(-1).images.at(-1).data, 'base64'));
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

/** A model for one Task. What the script returns is its report, and it stands by that if it is sent back. */
export function playing(script: Script) {
  let decide: (response: object) => void;
  let resume: ((request: any) => void) | undefined;
  const respond = (response: object) => new Promise((resolve) => ((resume = resolve), decide(response)));
  return {
    name: 'a script',
    call: (request: any) =>
      new Promise<any>((resolve, reject) => {
        decide = resolve;
        if (resume) return resume(request);
        script(new Player(request, respond))
          .then(
            (text) => (resume = () => decide({ text }))(),
            (error) => (resume = () => decide(Promise.reject(error)))(),
          )
          .catch(reject);
      }),
  };
}
