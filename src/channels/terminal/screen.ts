/** Lines that stay, and under them, at a real terminal, one line that changes and the line being typed. */
import { clearScreenDown, cursorTo, type Interface, moveCursor } from 'node:readline';
import { styleText } from 'node:util';
import wrap from 'wrap-ansi';
import { plain } from '../../text/plain-text.ts';

export type Output = NodeJS.WritableStream & { isTTY?: boolean; columns?: number; hasColors?: () => boolean };
export type Style = 'bold' | 'dim' | 'red' | 'green' | 'yellow' | 'cyan';

const SPEAKER = 'Thea: ';
const MARGIN = ' '.repeat(SPEAKER.length);
const PROMPT = '> ';

export class Screen {
  readonly #output: Output;
  readonly #coloured: boolean;
  #editor?: Interface;
  #prompt = PROMPT;
  #status = '';
  /** The row of streamed text that is not yet whole. */
  #speech?: { lead: string; text: string; written: boolean };

  constructor(output: Output) {
    this.#output = output;
    this.#coloured = Boolean(output.isTTY && output.hasColors?.());
  }

  get live(): boolean {
    return this.#editor !== undefined;
  }

  paint(style: Style, text: string): string {
    return this.#coloured && text ? styleText(style, text, { validateStream: false }) : text;
  }

  /** Keeps the line editor below all output, until `detach`. */
  attach(editor: Interface): void {
    this.#editor = editor;
    this.redraw();
  }

  detach(): void {
    this.endSpeech();
    if (this.#editor) this.#erase(this.#editor);
    this.#editor = undefined;
  }

  /** Later rows of the text are indented under the first, so that none can pass for a line of the harness. */
  line(text = '', { lead = '', style }: { lead?: string; style?: Style } = {}): void {
    this.endSpeech();
    const margin = ' '.repeat(lead.length);
    const rows = plain(text)
      .split('\n')
      .flatMap((row) => this.#wrap(row, lead.length));
    const body = rows.join(`\n${margin}`);
    this.#print(style && !lead.trim() ? lead + this.paint(style, body) : this.paint(style ?? 'dim', lead) + body);
  }

  /** A piece of the model's text. */
  speak(delta: string): void {
    const fresh = this.#speech ? plain(delta) : plain(delta).trimStart();
    if (!fresh) return;
    const speech = (this.#speech ??= { lead: this.paint('cyan', SPEAKER), text: '', written: false });
    const rows = (speech.text + fresh).split('\n').flatMap((row) => this.#wrap(row, MARGIN.length));
    speech.text = '';
    for (const [index, row] of rows.entries()) {
      const last = index === rows.length - 1;
      if (this.live && last) speech.text = row;
      else if (this.live) this.#print(speech.lead + row);
      else if (row || !last)
        this.#output.write(`${speech.written || !row ? '' : speech.lead}${row}${last ? '' : '\n'}`);
      speech.written = last && (speech.written || row !== '');
      if (!last) speech.lead = MARGIN;
    }
    this.redraw();
  }

  endSpeech(): void {
    const speech = this.#speech;
    this.#speech = undefined;
    if (speech?.text) this.#print(speech.lead + speech.text);
    else if (speech?.written && !this.live) this.#output.write('\n');
  }

  /** What is going on now. It is shown only at a terminal. */
  status(text: string): void {
    if (text === this.#status) return;
    this.#status = text;
    this.redraw();
  }

  prompt(text = PROMPT): void {
    this.#prompt = text;
    this.redraw();
  }

  /** Takes the changing line away before Enter leaves it in the scrollback. */
  settle(): void {
    this.#editor?.setPrompt(this.paint('bold', this.#prompt));
    this.#editor?.prompt(true);
  }

  #wrap(text: string, indent: number): string[] {
    const { columns = 0, isTTY } = this.#output;
    const width = columns - indent - 1;
    if (!this.live || !isTTY || width < 20) return [text];
    // Untrimmed, since streamed text goes on after its last space.
    return wrap(text, width, { hard: true, trim: false }).split(/\n ?/);
  }

  #print(text: string): void {
    const editor = this.#editor;
    // readline redraws from as many rows up as its cursor was, so that many are put back.
    const rows = editor ? this.#erase(editor) : 0;
    this.#output.write(`${text}\n${'\n'.repeat(rows)}`);
    this.redraw();
  }

  #erase(editor: Interface): number {
    const { rows } = editor.getCursorPos();
    moveCursor(this.#output, 0, -rows);
    cursorTo(this.#output, 0);
    clearScreenDown(this.#output);
    return rows;
  }

  redraw(): void {
    if (!this.#editor) return;
    const status = this.paint('dim', this.#status.slice(0, (this.#output.columns || 80) - 1));
    const above = this.#speech?.text ? this.#speech.lead + this.#speech.text : status;
    this.#editor.setPrompt(`${above && `${above}\n`}${this.paint('bold', this.#prompt)}`);
    this.#editor.prompt(true);
  }
}
