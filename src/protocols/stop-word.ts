/** A message that says nothing but "stop" stops the robot. It never waits for a model to read it. */

/** In both lists, a word comes before any other that it starts with. */
const STOPS =
  /(emergency|^e)?s{1,9}t{1,9}o{1,20}p{1,20}|halt|freeze|(don|dono)tmove|紧急停止|[急暂暫]?停(下[来來]|一下|[止下住车車])?|(别|別|不要|不许|不許)[动動]|站住|住手/g;
const FILLERS =
  /please|pls|right(now|there)|now|no|there|thea|(the)?robot|moving|everything|immediately|it|hey|oh|wait|[机機]器人|[马馬]上|立[即刻]|[赶趕][紧緊快]|[给給]我|[请請快吧啊呀啦了]/g;

/** In English or Chinese, whatever its case, punctuation and repetition. "Stop at the table" is none. */
export function isStopWord(text: unknown): boolean {
  if (typeof text !== 'string') return false;
  const letters = text
    .normalize('NFKC')
    .toLowerCase()
    .replace(/[^\p{L}\p{N}]/gu, '');
  const marked = letters.replace(STOPS, '!');
  return /^!+$/.test(marked.replace(FILLERS, ''));
}

/** Whether a command is an instruction, a replan or an answer whose whole text is a stop word. */
export function saysStop(command: unknown): boolean {
  const { type, text } = (command ?? {}) as { type?: unknown; text?: unknown };
  return (type === 'instruction' || type === 'replan' || type === 'answer') && isStopWord(text);
}

export const SAID_STOP = 'a person said stop';
