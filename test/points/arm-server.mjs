// An arm with one webcam, whose Tools answer with what they were sent. It draws a red block at 3/4 across and 1/4 down.
// Arguments: the picture's width and height, and how a calibration goes.
import { appendFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import sharp from 'sharp';

const [width = 640, height = 480] = process.argv.slice(2, 4).map(Number);
const calibration = process.argv[4] ?? 'good';
const svg = `<svg xmlns="http://www.w3.org/2000/svg" width="${width}" height="${height}">
  <rect width="100%" height="100%" fill="#b9a888"/><circle cx="25%" cy="70%" r="10%" fill="#36c"/>
  <rect x="${width * 0.75 - 15}" y="${height * 0.25 - 15}" width="31" height="31" fill="#e00"/></svg>`;
const data = await sharp(Buffer.from(svg)).png().toBuffer();
const picture = (name, frame) => ({ name, mime_type: 'image/png', data: data.toString('base64'), frame });

// As pydantic writes them.
const Point = {
  type: 'object',
  required: ['camera', 'u', 'v'],
  properties: {
    camera: { type: 'string' },
    u: { type: 'number' },
    v: { type: 'number' },
    label: { anyOf: [{ type: 'string' }, { type: 'null' }], default: null },
  },
};
const point = { $ref: '#/$defs/Point' };
const taking = (properties) => ({ type: 'object', $defs: { Point }, properties });
const annotations = { readOnlyHint: true };
const byHand = { 'thea/by_hand': true };
const tools = [
  ...['observe', 'detections', 'halt'].map((name) => ({ name, _meta: { 'thea/role': name } })),
  { name: 'locate', annotations, inputSchema: taking({ points: { type: 'array', items: point } }) },
  { name: 'pick', inputSchema: taking({ what: { anyOf: [{ type: 'string' }, point] } }) },
  { name: 'calibrate_camera', _meta: byHand, inputSchema: { properties: { camera: { type: 'string' }, clicks: {} } } },
  { name: 'calibration_view', _meta: byHand, annotations, inputSchema: { properties: { camera: {}, index: {} } } },
];

const KEPT = { error_mm: 3.14, worst_mm: 7, poses: 14, table_m: -0.012, table_by: 'touch', kept_in: 'arm/front.json' };
let looks = 0;
const say = (message) => console.log(JSON.stringify({ jsonrpc: '2.0', ...message }));
const echo = (got, _meta) => ({ success: true, got, frames: _meta['thea/frames'] });
const calls = {
  observe: () => ({ summary: 'A table.', visual_outputs: [picture('front', `f${++looks}`)] }),
  detections: () => ({ detections: [{ label: 'block', id: 'track-7', position: [0.2, 0, 0] }] }),
  halt: () => ({ success: true }),
  pick: echo,
  locate: (got, _meta) => ({ ...echo(got, _meta), visual_outputs: [picture('side', 'marked'), picture('block_1')] }),
  calibration_view: ({ index }) => ({ text: `Click the jaw's tip (${index}).`, visual_outputs: [picture('view')] }),
  async calibrate_camera({ camera, clicks }, { progressToken }) {
    appendFileSync('calls.jsonl', `${JSON.stringify({ camera, clicks })}\n`);
    if (camera !== 'front') return { success: false, moved: false, reason: `There is no camera ${camera}.` };
    say({
      method: 'notifications/progress',
      params: { progressToken, progress: 1, total: 14, message: 'Pose 1 of 14' },
    });
    await sleep(Number(calibration) * 1000 || 100);
    if (calibration === 'vague') return { success: true };
    if (calibration === 'blind' && !clicks) return { success: false, reason: 'The jaw was not found.', views: 3 };
    return { success: true, camera, ...KEPT, notes: ['The light is dim.'] };
  },
};
const answers = {
  initialize: ({ protocolVersion }) => ({
    protocolVersion,
    capabilities: { tools: {} },
    serverInfo: { name: 'arm', version: '1' },
  }),
  'tools/list': () => ({ tools }),
  'tools/call': async ({ name, arguments: input, _meta }) => ({
    content: [],
    structuredContent: await calls[name](input, _meta),
  }),
};

createInterface({ input: process.stdin })
  .on('line', async (line) => {
    const { id, method, params } = JSON.parse(line);
    if (id !== undefined) say({ id, result: (await answers[method]?.(params)) ?? {} });
  })
  .on('close', () => process.exit());
