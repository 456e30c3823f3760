#!/usr/bin/env node
const argv = process.argv.slice(2);
// A stop goes out before anything else is loaded.
if (argv.includes('stop')) await (await import('../runtime/stop/early.ts')).stopEarly(argv);
await (await import('./program.ts')).runProgram(argv);
