/** `/mcp` for one Task that an agent decides from its start to its end, as in a study. Any connection may go on with it. */
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import * as mcp from '@modelcontextprotocol/sdk/types.js';
import { z } from 'zod';
import { readClaim, withClaim } from '../../../protocols/claim.ts';
import { firstIssue } from '../../../protocols/errors.ts';
import type {
  Choice,
  Decider,
  EventOf,
  SeenPicture,
  TerminationReason,
  TheaEvent,
  TurnView,
} from '../../../protocols/index.ts';
import type { Harness } from '../../../runtime/harness.ts';
import { bearerOf } from '../../inspector/http.ts';
import { sameSecret } from '../../same-secret.ts';
import { shownToAgent } from './agent.ts';
import { latestResult, ofResult, situation, text } from './answers.ts';
import { listed, listedOwn, OWN_TOOLS, serverFor } from './own-tools.ts';

const TOOLS = {
  thea_observe: OWN_TOOLS.thea_observe,
  thea_finish: {
    description:
      'End the Task. If a judge of the goal disagrees that it is done, the answer says why, and you may go on.',
    input: z.object({
      done: z.boolean().describe('Whether the job is done.'),
      report: z.string().max(10_000).default('').describe('What you did.'),
    }),
  },
};
const HOW = `These Tools drive a robot. Call thea_observe first, and then one Tool at a time: each answer holds the result and a fresh Observation.
When the job is done, or cannot be done, call thea_finish.`;
const ENDINGS: Partial<Record<TerminationReason, string>> = {
  turn_budget_exhausted: 'The Task has ended, since it ran out of Turns.',
  failure_budget_exhausted: 'The Task has ended, since too many calls in a row failed.',
};

type OpenTurn = TurnView & { answer: (choice: Choice) => void };

export class OneTaskDoor implements Decider {
  readonly name = 'an agent';
  readonly token = randomBytes(24).toString('base64url');
  readonly #harness: Harness;
  readonly #instruction: string;
  readonly #http = createServer((request, response) => {
    if (!sameSecret(bearerOf(request) ?? '', this.token))
      return void response.writeHead(401, { 'WWW-Authenticate': 'Bearer' }).end();
    if (request.url !== '/mcp') return void response.writeHead(404).end();
    if (request.method !== 'POST') return void response.writeHead(405, { Allow: 'POST' }).end();
    const [server, transport] = [this.#server(), new StreamableHTTPServerTransport({ enableJsonResponse: true })];
    response.on('close', () => void server.close());
    server
      .connect(transport)
      .then(() => transport.handleRequest(request, response))
      .catch(() => response.destroy());
  });
  #turn?: OpenTurn;
  #result?: EventOf<'tool_result'>;
  #pictures: SeenPicture[] = [];
  #lastWord?: Choice;
  #report?: string;
  #objection?: string;
  /** Once the Task has ended, the words that say so. */
  #ending?: string;
  #isCalling = false;
  #wake = (): void => {};

  constructor(harness: Harness, instruction: string) {
    this.#harness = harness;
    this.#instruction = instruction;
    harness.onEvent((event) => this.#hear(event));
  }

  /** Resolves to its address. */
  async listen(): Promise<string> {
    await once(this.#http.listen(0, '127.0.0.1'), 'listening');
    return `http://127.0.0.1:${(this.#http.address() as AddressInfo).port}/mcp`;
  }

  decide(view: TurnView): Promise<Choice> | Choice {
    return (
      this.#lastWord ??
      // The events of the Turn before must have been heard first.
      new Promise((answer) => void setImmediate(() => this.#offer({ ...view, answer })))
    );
  }

  /** The agent has gone, so its latest report stands, now and in any later Turn. */
  abandon(): void {
    this.#lastWord = { text: this.#report ?? 'The agent has ended with no report.' };
    this.#turn?.answer(this.#lastWord);
  }

  close(): void {
    this.#http.close();
    this.#http.closeAllConnections();
  }

  #offer(turn: OpenTurn): void {
    if (this.#lastWord) return turn.answer(this.#lastWord);
    this.#turn = turn;
    this.#wake();
  }

  #hear(event: TheaEvent): void {
    this.#result = latestResult(this.#result, event);
    if (event.type === 'goal_verdict') this.#objection = event.reason;
    if (event.type !== 'done') return;
    [this.#ending, this.#turn] = [ENDINGS[event.termination_reason] ?? 'The Task has ended.', undefined];
    this.#wake();
  }

  #server(): Server {
    const server = serverFor(this.#harness, `${HOW}\n\nThe job: ${this.#instruction}`);
    server.setRequestHandler(mcp.ListToolsRequestSchema, () => ({
      tools: [...this.#harness.tools.map(listed), ...Object.entries(TOOLS).map(listedOwn)],
    }));
    server.setRequestHandler(mcp.CallToolRequestSchema, async ({ params }) => {
      if (this.#isCalling)
        return { content: text('Nothing ran: another call of yours is running. Make one at a time.'), isError: true };
      this.#isCalling = true;
      return this.#call(params.name, params.arguments ?? {}).finally(() => (this.#isCalling = false));
    });
    return server;
  }

  async #call(name: string, input: object): Promise<mcp.CallToolResult> {
    const turn = await this.#nextTurn();
    if (!turn) return { content: text(`Nothing ran. ${this.#ending}`), isError: true };
    if (name === 'thea_observe') return { content: await this.#situation() };
    this.#report = undefined;
    let choice: Choice = { tool_calls: [{ name, input }], seen: this.#pictures };
    if (name === 'thea_finish') {
      const { data, error } = TOOLS.thea_finish.input.safeParse(input);
      if (error) return { content: text(`Bad arguments for ${name}: ${firstIssue(error)}.`), isError: true };
      // A marker in its words must not outvote `done`.
      this.#report = withClaim(readClaim(data.report).words.trim(), data.done ? 'done' : 'not_done');
      choice = { text: this.#report };
    }
    this.#turn = this.#result = undefined;
    turn.answer(choice);
    const goesOn = await this.#nextTurn();
    if (choice.tool_calls) return ofResult(this.#result, await this.#situation());
    const sentBack = `The judge of the goal disagrees: ${this.#objection}\nPut that right, or call thea_finish with done: false.`;
    return { content: [...(goesOn ? text(sentBack) : []), ...(await this.#situation())], isError: !!goesOn };
  }

  async #nextTurn(): Promise<OpenTurn | undefined> {
    if (!this.#turn && !this.#ending) await new Promise<void>((resolve) => (this.#wake = resolve));
    return this.#turn;
  }

  async #situation(): Promise<mcp.CallToolResult['content']> {
    if (!this.#turn) return text(this.#ending!);
    const { request, pictures } = await shownToAgent(this.#turn);
    this.#pictures = pictures;
    return situation(request);
  }
}
