/** A question, or a request for approval. It is a message of its own, because an update notifies nobody. */
import type { EventOf, Pointed } from '../../protocols/index.ts';
import type { Place, Sent } from './api.ts';
import type { LarkContext } from './context.ts';
import { button, type Card, card, type Element, footnote, grid, paragraph, picture } from './elements.ts';
import { fit } from './inert.ts';
import { LiveCard } from './live-card.ts';
import { markedPicture } from './marked-picture.ts';
import type { Words } from './words.ts';

type Asking = EventOf<'question' | 'approval_requested'>;

/** A longer one is sent as text, whole: nobody should approve what they could not read. */
const MAX_ASKED = 3000;

export class Prompt {
  readonly id: string;
  readonly kind: 'answer' | 'approval';
  readonly choices: string[];
  /** Resolves when the user can see it, or to nothing if they never could. */
  readonly sent: Promise<Sent | undefined>;
  /** Once it has been sent. */
  messageId?: string;
  readonly #live: LiveCard;
  readonly #words: Words;
  readonly #asked: string;
  #closed?: () => Card;

  /** `pointed` is where the call that is to be approved points. */
  constructor(
    lark: LarkContext,
    to: { userId: string; place: Place; words: Words },
    event: Asking,
    pointed: Pointed[] = [],
  ) {
    const { post, settings } = lark;
    const { userId, place, words } = to;
    const isQuestion = event.type === 'question';
    this.id = event.id;
    this.kind = isQuestion ? 'answer' : 'approval';
    this.choices = isQuestion ? event.candidate_refs : [];
    this.#asked = isQuestion ? event.question : `${event.name} ${JSON.stringify(event.arguments, null, 2)}`;
    this.#words = words;
    this.#live = new LiveCard(post, place);

    const labels = this.choices.map((ref, index) => `${index + 1}. ${ref}`);
    const title = isQuestion ? words.question : words.approval;
    const hint = isQuestion
      ? labels.length
        ? words.pickOrType
        : words.typeAnswer
      : words.typeApproval(event.expires_in_sec);
    const owner = { user: userId, id: event.id };

    const controls = async (): Promise<Element[]> => {
      if (!isQuestion) {
        const approve = button(words.approve, { do: 'approval', ...owner, approved: true }, 'primary');
        const deny = button(words.deny, { do: 'approval', ...owner, approved: false });
        const drawing = pointed
          .slice(0, settings.maxImages)
          .map((each) => post.attempt('draw the points', () => markedPicture(each)));
        const marked = await lark.pictures.upload((await Promise.all(drawing)).filter((each) => each !== undefined));
        return [...marked.map(picture), ...grid([[approve], [deny]], 2)];
      }
      const pictures = await lark.pictures.upload(event.visuals.slice(0, settings.maxImages));
      const views = pictures.filter(({ name }) => !this.choices.includes(name)).map((view) => [picture(view)]);
      const candidates = this.choices.map((ref, choice) => [
        ...pictures.filter(({ name }) => name === ref).map(picture),
        button(labels[choice]!, { do: 'answer', ...owner, choice }, 'primary'),
      ]);
      return [...grid(views, 2), ...grid(candidates, 3)];
    };

    this.sent = post.attempt('ask a question', async () => {
      if (!settings.raw && this.#asked.length <= MAX_ASKED) {
        const open = card(title, 'orange', [paragraph(this.#asked, MAX_ASKED), ...(await controls()), footnote(hint)]);
        const sent = await this.#live.show(() => this.#closed?.() ?? open);
        if (sent) return sent;
      }
      if (!this.#closed) return post.text(place, [title, this.#asked, ...labels, hint].join('\n'), { patient: true });
      return undefined;
    });
    void this.sent.then((sent) => (this.messageId = sent?.id));
  }

  /** A typed number picks that candidate. */
  answerIn(text: string): string {
    const typed = text.normalize('NFKC');
    return (/^\d+$/.test(typed) && this.choices[Number(typed) - 1]) || text;
  }

  /** Takes the buttons away. */
  close(event?: EventOf<'question_resolved' | 'approval_resolved'>): void {
    const words = this.#words;
    const outcome =
      event?.type === 'approval_resolved'
        ? words.approvals[event.status]
        : event?.text
          ? words.answered(fit(event.text, 80))
          : words.unanswered;
    const closed = (): Card => card(outcome, 'grey', [paragraph(this.#asked, MAX_ASKED)]);
    this.#closed = closed;
    void this.sent.then(() => (this.#live.exists ? this.#live.show(closed) : undefined));
  }
}
