#!/usr/bin/env bash
# Sends the demo's trace to a real Jaeger: `npm run test:jaeger`. It needs Go, micromamba and Chromium.
# conda-forge's Jaeger is 1.31, which takes no OTLP, and a Jaeger built from its Go module has no UI. So the new one
# collects and answers queries, and the old one lends its UI.
set -euo pipefail
cd "$(dirname "$0")/../.."

export JAEGER_DIR=${JAEGER_DIR:-$PWD/.thea/jaeger}
mkdir -p "$JAEGER_DIR"
if [ ! -x "$JAEGER_DIR/all-in-one" ]; then
  (
    cd "$JAEGER_DIR"
    [ -f go.mod ] || go mod init jaeger
    go get -tool github.com/jaegertracing/jaeger/cmd/all-in-one@v1.75.0
    go build -o all-in-one github.com/jaegertracing/jaeger/cmd/all-in-one
  )
fi
[ -x "$JAEGER_DIR/ui/bin/jaeger-query" ] || micromamba create -y -q -p "$JAEGER_DIR/ui" -c conda-forge jaeger-query

npm run --silent build
exec npx vitest run --config test/jaeger/vitest.config.ts
