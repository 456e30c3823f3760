/** What the channel knows of an authorized user, with or without a session, and their messages on the way to one. */
import { messageOf } from '../../protocols/index.ts';
import type { Place } from './api.ts';
import type { LarkContext } from './context.ts';
import { LarkError } from './http.ts';
import type { Inbound, PictureRef } from './inbound.ts';
import { readQuote } from './quote.ts';
import type { Request } from './request.ts';
import { MAX_WAITING_MESSAGES } from './user-session.ts';
import { type Language, type Words, WORDS } from './words.ts';

const MAX_PICTURES = 10;
const CAPTION_WAIT_MS = 10 * 60_000;
const NO_CAPTION = 'The user sent this picture with no words. Unless you asked for it, ask what they want of it.';
const NO_WORDS = 'The user sent no words of their own. Unless you asked for what follows, ask what they want of it.';

export class LarkUser {
  readonly id: string;
  /** Where they last wrote. */
  place: Place = { chatId: '' };
  language: Language;
  /** Named by `/skill`, for the next instruction. */
  skill?: string;
  /** How many stops and cancels there have been. They act at once, and so overtake messages that came before. */
  ends = 0;
  /** Messages whose quote or pictures are being fetched, or that wait behind one. */
  onTheWay = 0;
  readonly #lark: LarkContext;
  #tail: Promise<void> = Promise.resolve();
  #drops = 0;
  /** The first message of the topic in which they last wrote. */
  #topic?: string;
  /** A phone sends a picture and its words as two messages, and a model sees a picture for one decision. */
  #uncaptioned: (PictureRef & { sentAt: number })[] = [];

  constructor(lark: LarkContext, id: string) {
    const { language } = lark.settings;
    this.id = id;
    this.language = language === 'auto' ? 'en' : language;
    this.#lark = lark;
  }

  get words(): Words {
    return WORDS[this.language];
  }

  end(): void {
    this.ends++;
    this.drop();
  }

  /** Drops what has not reached the session yet. */
  drop(): void {
    this.#drops++;
    this.#uncaptioned = [];
    this.skill = this.#topic = undefined;
  }

  /** Hands a message on with its quote and pictures, in the order of writing. Without all its pictures it is not handed on. */
  prepare(inbound: Inbound, deliver: (request: Request) => void): void {
    const { id, place, sentAt, text } = inbound;
    const { words, language } = this;
    const drops = this.#drops;
    const { post, pictures, settings, log } = this.#lark;
    const reply = (said: string): void => void post.text(place, said);
    if (inbound.pictures.length > MAX_PICTURES) return reply(words.tooManyPictures(MAX_PICTURES));
    if (this.onTheWay >= MAX_WAITING_MESSAGES) return reply(words.tooMany);
    const earlier = this.#uncaptioned.filter((ref) => sentAt - ref.sentAt < CAPTION_WAIT_MS);
    const own = inbound.pictures.map((ref) => ({ ...ref, sentAt }));
    const refs = [...earlier, ...own].slice(-MAX_PICTURES);
    this.#uncaptioned = text ? [] : refs;
    const request = { id, place, language, text: text || (own.length ? NO_CAPTION : NO_WORDS) };
    const quoting = this.#quotes(inbound);
    if (!refs.length && !quoting && !this.onTheWay) return deliver(request);

    const complete = async (): Promise<Request> => {
      const quote = quoting ? await readQuote(this.#lark, inbound) : undefined;
      const quoted = quote?.pictures.slice(0, MAX_PICTURES - refs.length) ?? [];
      if (quote && (quote.partial || quoted.length < quote.pictures.length)) reply(words.quoteUnread);
      const images = await Promise.all([
        ...refs.map((ref, index) => pictures.download(ref, `user_picture_${index + 1}`)),
        ...quoted.map((ref, index) => pictures.download(ref, `quoted_picture_${index + 1}`)),
      ]);
      return { ...request, images, text: quote ? `${request.text}\n\n${quote.note}` : request.text };
    };
    this.onTheWay++;
    const fetched = complete().catch((error: unknown) => {
      this.#uncaptioned = [];
      log(`Could not read a picture from ${this.id}: ${messageOf(error)}`);
      const tooLarge = error instanceof LarkError && error.kind === 'too_large';
      reply(tooLarge ? words.pictureTooLarge(settings.imageMaxBytes) : words.pictureFailed);
    });
    this.#tail = this.#tail.then(async () => {
      const whole = await fetched;
      this.onTheWay--;
      if (this.#drops !== drops) reply(words.overtaken);
      else if (whole) deliver(whole);
    });
  }

  /** Every message of a topic names its first as the parent. An order there must not come again with each "thanks". */
  #quotes({ id, parentId, place, text }: Inbound): boolean {
    if (!place.topic) return parentId !== undefined;
    const known = this.#topic === parentId;
    this.#topic = parentId ?? id;
    return parentId !== undefined && (!known || !text);
  }
}
