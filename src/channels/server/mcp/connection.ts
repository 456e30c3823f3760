/** The MCP server of one connected client. */
import type { Server } from '@modelcontextprotocol/sdk/server/index.js';
import type { RequestHandlerExtra } from '@modelcontextprotocol/sdk/shared/protocol.js';
import * as mcp from '@modelcontextprotocol/sdk/types.js';
import { newId } from '../../../actors/new-id.ts';
import { isAllowed } from '../../../actors/safety/controls.ts';
import { redactor } from '../../../config/secrets.ts';
import { firstIssue } from '../../../protocols/errors.ts';
import { type EventOf, isStopWord, messageOf, type Tool } from '../../../protocols/index.ts';
import { Refusal } from '../refusal.ts';
import type { ServedTask } from '../served-task.ts';
import type { Service } from '../service.ts';
import type { User } from '../users.ts';
import { Agent } from './agent.ts';
import { latestResult, ofCall, ofLook, ofTask, progressOf, text } from './answers.ts';
import { INSTRUCTIONS, listed, listedOwn, OWN_TOOLS, serverFor } from './own-tools.ts';

export const STOP_TOOL = 'thea_stop';
/** An agent has a user of its own to talk to. */
const LEFT_OUT = ['query_user', 'notify_user'];
const TICK_MS = 2000;
const PING_MS = 3000;

type Extra = RequestHandlerExtra<mcp.ServerRequest, mcp.ServerNotification>;
type OwnName = keyof typeof OWN_TOOLS;

export class McpConnection {
  readonly server: Server;
  readonly closed: Promise<void>;
  readonly #service: Service;
  readonly #user: User;
  readonly #agent: Agent;
  readonly #pings: boolean;
  /** The call that is running, and whether its client has given it up. */
  #call?: { id: mcp.RequestId; lost?: true };
  /** The Task that was handed over whole. */
  #handed?: ServedTask;
  #sent = 0;

  /** With `pings`, a client that does not answer one during a call is taken for lost. */
  constructor(service: Service, user: User, { pings = false } = {}) {
    this.#service = service;
    this.#user = user;
    this.#pings = pings;
    this.#agent = new Agent(service, user, `${user.name}#${newId()}`);
    const { config } = service.controlSession;
    this.server = serverFor(service.controlSession, INSTRUCTIONS);
    this.server.setRequestHandler(mcp.ListToolsRequestSchema, () => ({ tools: this.#list() }));
    this.server.setRequestHandler(mcp.CallToolRequestSchema, ({ params }, extra) =>
      this.#answer(params.name, params.arguments ?? {}, extra).catch((error: unknown) => {
        if (error instanceof mcp.McpError) throw error;
        return { content: text(redactor(config)(messageOf(error))), isError: true };
      }),
    );
    this.closed = new Promise((resolve) => (this.server.onclose = () => resolve(this.lose())));
  }

  get busy(): boolean {
    return this.#call !== undefined || this.#agent.busy || this.#handed?.ended === false;
  }

  /** The client has gone, or has given up these requests. Its Task is cancelled, which halts the robot. */
  lose(requests?: mcp.RequestId[]): void {
    if (requests && !requests.includes(this.#call?.id as mcp.RequestId)) return;
    if (this.#call) this.#call.lost = true;
    this.#agent.leave();
    if (this.#handed?.ended === false)
      this.#service.command(this.#user, this.#handed.id, { type: 'cancel' }).catch(() => {});
  }

  get #robotTools(): Tool[] {
    const { tools, config } = this.#service.controlSession;
    const offered = tools.filter(({ name }) => !LEFT_OUT.includes(name) && !Object.hasOwn(OWN_TOOLS, name));
    return this.#user.role === 'watch' ? [] : offered.filter(({ name }) => isAllowed(name, config, this.#user.name));
  }

  #list(): mcp.Tool[] {
    const handsOver = !this.#service.cannotStart(this.#user);
    const own = Object.entries(OWN_TOOLS).filter(([name]) =>
      this.#user.role === 'watch' ? /status|stop/.test(name) : handsOver || !/run_task|answer/.test(name),
    );
    return [...this.#robotTools.map(listed), ...own.map(listedOwn)];
  }

  async #answer(name: string, input: object, extra: Extra): Promise<mcp.CallToolResult> {
    if (name === 'thea_status') return { content: text(JSON.stringify(await this.#service.robot())) };
    const { instruction, text: answer } = input as Record<string, unknown>;
    const said = name === 'thea_run_task' ? instruction : name === 'thea_answer' && answer;
    if (name === STOP_TOOL || isStopWord(said)) {
      const reply = await this.#service.stop(this.#user);
      return { content: text(JSON.stringify(reply)), isError: reply.outcome !== 'done' };
    }
    if (!Object.hasOwn(OWN_TOOLS, name) && !this.#robotTools.some((tool) => tool.name === name))
      throw new Refusal('not_found', `There is no Tool named "${name}" that this token may use.`);
    if (this.#call) throw new Refusal('conflict', 'Nothing ran: another call of yours is running. Make one at a time.');
    if (this.#handed?.ended === false && name !== 'thea_answer')
      throw new Refusal('conflict', 'Nothing ran: the job that you handed over waits for thea_answer.');
    extra.signal.throwIfAborted();

    const call = (this.#call = { id: extra.requestId } as { id: mcp.RequestId; lost?: true });
    const stops: (() => void)[] = [this.#keepInTouch(extra)];
    let result: EventOf<'tool_result'> | undefined;
    const follow = (job: ServedTask): void => {
      if (call.lost) return this.lose();
      stops.push(
        job.onEvent((event) => {
          result = latestResult(result, event);
          this.#tell(extra, progressOf(event, this.#service.console));
        }),
      );
    };
    extra.signal.addEventListener('abort', () => this.lose([call.id]));
    try {
      if (Object.hasOwn(OWN_TOOLS, name)) return await this.#own(name as OwnName, input, follow);
      const step = await this.#agent.call(name, input, follow);
      return ofCall(step, result);
    } finally {
      this.#call = undefined;
      for (const stop of stops) stop();
    }
  }

  async #own(name: OwnName, input: object, follow: (job: ServedTask) => void): Promise<mcp.CallToolResult> {
    const { data, error } = OWN_TOOLS[name].input.safeParse(input);
    if (error) throw new Refusal('invalid', `Bad arguments for ${name}: ${firstIssue(error)}.`);
    const given = data as { goal?: string; report: string; instruction: string; text: string };
    if (name === 'thea_observe') return ofLook(await this.#agent.look(follow));
    if (name === 'thea_finish')
      return ofTask((await this.#agent.finish(given.goal, given.report, follow)).job, !!given.goal);
    if (name === 'thea_run_task') {
      const { id } = await this.#service.submit(this.#user, { text: given.instruction, goal: given.goal });
      this.#handed = await this.#service.jobs.get(id);
    }
    const job = this.#handed;
    if (!job) throw new Refusal('conflict', 'No job has asked you anything.');
    const answered = job.view.asking;
    follow(job);
    if (name === 'thea_answer') await this.#service.command(this.#user, job.id, { type: 'answer', text: given.text });
    await new Promise<void>((resolve) => {
      const check = (): void => {
        if (!job.ended && (job.view.asking === answered || job.view.asking?.type !== 'question')) return;
        stop();
        resolve();
      };
      const stop = job.onEvent(check);
      check();
    });
    return ofTask(job, job.record.goal !== undefined);
  }

  #tell({ _meta, sendNotification }: Extra, message: string | undefined): void {
    const progressToken = _meta?.progressToken;
    if (progressToken === undefined || message === undefined) return;
    sendNotification({
      method: 'notifications/progress',
      params: { progressToken, progress: ++this.#sent, message },
    }).catch(() => {});
  }

  /** Progress keeps a client's own deadline from ending a long call. Returns the function that ends this. */
  #keepInTouch(extra: Extra): () => void {
    const timer = setInterval(() => {
      this.#tell(extra, 'The call has not ended yet.');
      if (!this.#pings) return;
      extra.sendRequest({ method: 'ping' }, mcp.EmptyResultSchema, { timeout: PING_MS }).catch((error: unknown) => {
        // Any other error is an answer, or says that the call is over.
        if ((error as mcp.McpError).code === (mcp.ErrorCode.RequestTimeout as number)) this.lose([extra.requestId]);
      });
    }, TICK_MS);
    return () => clearInterval(timer);
  }
}
