import { z } from 'zod';
import type { Tool } from '../../protocols/index.ts';
import { defineTool } from './define-tool.ts';
import { unknownRef } from './scene-tools.ts';

const UNANSWERED = {
  timeout: { kind: 'query_user_timeout', reason: 'The user did not answer in time.' },
  dismissed: { kind: 'query_user_cancelled', reason: 'Nobody is there to answer.' },
  superseded: { kind: 'superseded', reason: 'The user sent a new message instead of an answer.' },
};

/** `query_user` and `notify_user`. Their questions and messages are events, and an `answer` comes back the same way. */
export function userTools({ timeoutMs = 300_000, maxImages = 8 } = {}): Tool[] {
  return [
    defineTool({
      name: 'query_user',
      description:
        'Ask the user one question and wait for the answer. Use it when more than one object or action fits. With no answer, the Task ends.',
      input: z.object({
        question: z.string().trim().min(1),
        candidate_refs: z.array(z.string()).max(20).nullish().describe('Scene Graph refs to choose from.'),
        observation_views: z.array(z.string()).nullish().describe('Names of current camera views to show.'),
      }),
      effect: 'message',
      // The question's own deadline comes first, because it ends the Task.
      timeoutMs: timeoutMs + 30_000,
      run: async ({ question, candidate_refs, observation_views }, { ask, sceneGraph, observation }) => {
        const refs = candidate_refs ?? [];
        const failure = sceneGraph && (await unknownRef(sceneGraph, refs));
        if (failure) return failure;
        const pictures = await Promise.all(refs.map(async (ref) => sceneGraph?.image?.(ref)));
        const visuals = [
          ...pictures.flatMap((picture, index) => (picture ? [{ ...picture, name: refs[index]! }] : [])),
          ...(observation?.visuals ?? []).filter(({ name }) => observation_views?.includes(name)),
        ].slice(0, maxImages);
        const answer = await ask({ question, candidate_refs: refs, visuals }, timeoutMs);
        return answer.text === null
          ? { success: false, ...UNANSWERED[answer.why] }
          : { success: true, answer: answer.text };
      },
    }),
    notifyUser,
  ];
}

const notifyUser = defineTool({
  name: 'notify_user',
  description: 'Tell the user something without waiting for an answer.',
  input: z.object({
    message: z.string().trim().min(1),
    notification_type: z.enum(['progress', 'warning', 'completion']).nullish(),
  }),
  effect: 'message',
  run: ({ message, notification_type }, { say }) => {
    say(message, notification_type ?? 'progress');
    return { success: true, delivered: true };
  },
});
