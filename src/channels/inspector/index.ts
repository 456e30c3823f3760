/** `thea-harness/inspector`: the browser inspector, and the run logs that it opens. */
export { type RecordOptions, recordRuns, type RunRecorder } from '../../runtime/recording/record.ts';
export type { AttachOptions } from './live-feed.ts';
export { type Inspector, type InspectorOptions, startInspector } from './server.ts';
