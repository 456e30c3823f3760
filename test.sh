#!/usr/bin/env bash
# Installs what the tests need, asking first where that takes root, builds, and runs them all. Arguments go to Vitest.
set -euo pipefail
cd "$(dirname "$0")"

test/install.sh
npm run --silent build
exec npx vitest run "$@"
