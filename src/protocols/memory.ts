import type { ModelProtocol } from './model.ts';
import type { Awaitable } from './observation.ts';

export interface Remembered {
  /** Shown in the system prompt. */
  text: string;
  /** Added to each Tool's description, by Tool name. */
  tool_experience?: Record<string, string>;
}

/** What a completed Task leaves to learn from. It holds nothing that the acting model was not shown. */
export interface CompletedTask {
  /** The Task Notes, as text. */
  notes: string;
  report: string;
  /** Tools that got a `success` verdict. */
  succeeded: string[];
  /** Tools that failed, and later got a `success` verdict. */
  recovered: string[];
}

/** A method that throws or hangs never fails the Task. */
export interface MemoryProtocol {
  /** Called at the start of each Task. */
  read(options: { userId?: string; signal: AbortSignal }): Awaitable<Remembered>;
  /** Called after the `done` of a completed Task, unless that was a clean repeat. `model` is the session's. */
  consolidate?(
    task: CompletedTask,
    options: { userId?: string; model: ModelProtocol; signal: AbortSignal },
  ): Awaitable<{ added: number }>;
  /** Gets the Task Notes each time they change, and `''` when the Task ends. */
  writeNotes?(notes: string, options: { userId?: string }): Awaitable<unknown>;
}

/** Guidance for one kind of Task. The model sees its name and description until it loads the rest. */
export interface Skill {
  name: string;
  description: string;
  instructions: string;
  /** By name: gives the text of each resource that the model may ask for. */
  resources?: Record<string, () => Awaitable<string>>;
}

/** The sources of the Resident context. */
export interface ContextParts {
  /** Added to the harness's own system prompt. */
  systemPrompt?: string;
  memory?: MemoryProtocol;
  skills?: readonly Skill[];
  /** The Embodiment Profile, as the Markdown that the model reads. */
  embodimentProfile?: string;
}
