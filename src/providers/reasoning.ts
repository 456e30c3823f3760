/** Reasoning that a server left in the text, because it does not know the model's marks for it. */

const TAGS = ['think', 'thinking', 'thought', 'reasoning', 'seed:think', 'mm:think'];
const BLOCKS: [open: string, close: string][] = [
  ...TAGS.map((tag): [string, string] => [`<${tag}>`, `</${tag}>`]),
  ['[THINK]', '[/THINK]'],
  ['◁think▷', '◁/think▷'],
  ['<|channel>thought', '<channel|>'],
  ['<|START_THINKING|>', '<|END_THINKING|>'],
  ['<|begin_of_thought|>', '<|end_of_thought|>'],
  ['<|channel|>analysis', '<|end|>'],
  // What is left of gpt-oss's marks when a server skips special tokens.
  ['<|channel|>analysis', 'assistantfinal'],
  // Some models head their answer too. Those marks enclose nothing.
  ['<answer>', ''],
  ['<|start|>assistant', ''],
  ['<|channel|>final<|message|>', ''],
];
const END_MARK = /(<\|end\|>|<\/answer>|<end_of_turn>)\s*$/;
const SPECIAL_TOKEN = /(?<!`)<\|\w+\|>/g;

/** Such as the `<|begin_of_box|>` that GLM puts around its answer. */
export function withoutSpecialTokens(text: string): string {
  return text.replace(SPECIAL_TOKEN, '');
}

/** Takes a text in fragments, and gives what follows its opening blocks. A mark further on is the model's own word. */
export class AfterReasoning {
  #held = '';
  #close = '';
  #answering = false;

  add(fragment: string): string {
    if (this.#answering) return fragment;
    this.#held += fragment;
    for (;;) {
      const end = this.#held.indexOf(this.#close);
      if (end < 0) {
        this.#held = this.#held.slice(-this.#close.length);
        return '';
      }
      const rest = this.#held.slice(end + this.#close.length).trimStart();
      const [open = '', close = ''] = BLOCKS.find(([mark]) => rest.startsWith(mark)) ?? [];
      [this.#held, this.#close] = [rest.slice(open.length), close];
      if (open) continue;
      this.#answering = !BLOCKS.some(([mark]) => mark.startsWith(rest));
      return this.#answering ? rest : '';
    }
  }

  /** What was held back because it began like a mark. */
  end(): string {
    return this.#answering || this.#close ? '' : this.#held;
  }
}

/** `unopened`: the chat template opened the block in the prompt, so the text holds only the closing mark. */
export function withoutReasoning(whole: string): { text: string; unopened: boolean } {
  const filter = new AfterReasoning();
  const text = (filter.add(whole) + filter.end()).replace(END_MARK, '');
  for (const [open, close] of BLOCKS) {
    const at = close ? text.indexOf(close) : -1;
    const after = text.slice(at + close.length);
    // In quotes, or a word in the middle of a sentence.
    const quoted = /^((`|'|")\2|  [a-z]| [,.;:])/.test(text.charAt(at - 1) + after.slice(0, 2));
    if (at >= 0 && !quoted && !text.slice(0, at).includes(open)) {
      const rest = new AfterReasoning();
      return { text: rest.add(after) + rest.end(), unopened: true };
    }
  }
  return { text, unopened: false };
}
