/** The parts of Lark's card JSON 2.0 that the channel uses. Only `markdown` is parsed by Lark. */
import type { Click } from './inbound.ts';
import { fit, inertMarkdown } from './inert.ts';

export type Element = { tag: string } & Record<string, unknown>;
export type Card = { schema: '2.0' } & Record<string, unknown>;
export type Colour = 'blue' | 'green' | 'orange' | 'red' | 'grey';

/** A picture that Lark holds. */
export interface Uploaded {
  name: string;
  key: string;
}

const plain = (text: string, max: number): Element => ({ tag: 'plain_text', content: fit(text, max) });

export function card(title: string, colour: Colour, elements: (Element | false | undefined | '')[]): Card {
  return {
    schema: '2.0',
    config: { update_multi: true },
    header: { title: plain(title, 100), template: colour },
    body: { elements: elements.filter(Boolean) },
  };
}

export function paragraph(text: string, max = 300): Element {
  return { tag: 'div', text: plain(text, max) };
}

export function footnote(text: string): Element {
  return { tag: 'div', text: { ...plain(text, 300), text_size: 'notation', text_color: 'grey' } };
}

export function markdown(text: string): Element {
  return { tag: 'markdown', content: inertMarkdown(text) };
}

export const RULE: Element = { tag: 'hr' };

export function picture({ name, key }: Uploaded): Element {
  return { tag: 'img', img_key: key, alt: plain(name, 40), title: plain(name, 40), scale_type: 'fit_horizontal' };
}

export function button(label: string, value: Click, type: 'default' | 'primary' | 'danger' = 'default'): Element {
  return { tag: 'button', type, text: plain(label, 100), behaviors: [{ type: 'callback', value }] };
}

/** Lays cells side by side, `perRow` to a row. */
export function grid(cells: Element[][], perRow: number): Element[] {
  return Array.from({ length: Math.ceil(cells.length / perRow) }, (_, row) => ({
    tag: 'column_set',
    columns: cells
      .slice(row * perRow, (row + 1) * perRow)
      .map((elements) => ({ tag: 'column', width: 'weighted', weight: 1, elements })),
  }));
}
