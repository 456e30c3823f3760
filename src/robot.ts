/** `thea-harness/robot`: parts for a physical robot. */
export { connect } from './runtime/parts/connect.ts';
export { keepHistory } from './store/saved-session.ts';
export * from './robot/scene-graph/working.ts';
export { fileJournal } from './store/journal/file-store.ts';
