#!/usr/bin/env bash
# Installs what the tests need into this folder, builds, and runs them. Arguments go to Vitest.
# With none, the slow tests are left out: `./test.sh --project slow` runs those.
set -euo pipefail
cd "$(dirname "$0")"

apt=() brew=()
has() { for name; do command -v "$name" >/dev/null && return; done; return 1; }
lacks() { apt+=("$1") brew+=("$2"); }
# The names of test/support/chromium.ts.
browsers=(chromium chromium-browser google-chrome google-chrome-stable)
[ -z "${CHROMIUM_PATH:-}" ] || browsers=("$CHROMIUM_PATH")
has "${browsers[@]}" || lacks chromium google-chrome
has redis-server || lacks redis-server redis
has tmux || lacks tmux tmux
# Debian's python3 has venv, but not the ensurepip that it needs.
python=yes
python3 -c 'import ensurepip, venv' 2>/dev/null || { lacks python3-venv python && python=; }
if [ ${#apt[@]} -gt 0 ]; then
  {
    echo "The tests need what this machine lacks: ${apt[*]}. Install it with one of:"
    echo "  sudo apt-get install ${apt[*]}"
    echo "  brew install ${brew[*]}"
    [ "${apt[0]}" != chromium ] || echo "For a browser that is not on the PATH, as on a Mac, set CHROMIUM_PATH to its program (now: ${CHROMIUM_PATH:-not set})."
  } >&2
  # Only a filter, and not a flag, can leave out the tests that need them.
  [[ -n $python && ${1:--} != -* ]] || exit 2
  echo "Going on with the tests that match. Those that need it will fail." >&2
fi

[ node_modules/.package-lock.json -nt package-lock.json ] || npm ci --ignore-scripts --no-audit --no-fund

# The Python peers that the tests talk to.
mapfile -t lists < <(find test -name requirements.txt | sort)
if ! cat "${lists[@]}" | cmp -s - .venv/installed; then
  python3 -m venv .venv
  .venv/bin/python -m pip install --quiet --disable-pip-version-check "${lists[@]/#/-r}"
  cat "${lists[@]}" > .venv/installed
fi

npm run --silent build
[ $# -gt 0 ] || set -- --project quick
exec npx vitest run "$@"
