/** Writes after which a reader sees the old file or the new one, also after a crash. */
export { default as atomic } from 'write-file-atomic';

// The library listens for this signal, which Node ignores, and would end the process at a limit on file size.
process.on('SIGXFSZ', () => {});
