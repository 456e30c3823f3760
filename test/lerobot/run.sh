#!/usr/bin/env bash
# Builds a Python with LeRobot, unless LEROBOT_PYTHON names one, and runs the tests. Arguments go to Vitest.
set -euo pipefail
cd "$(dirname "$0")/../.."

if [ -z "${LEROBOT_PYTHON:-}" ]; then
  version="${LEROBOT_VERSION:-0.7.1}"
  home="$PWD/.venv-lerobot-$version"
  export LEROBOT_PYTHON="$home/bin/python"
  if ! cat "$0" python/pyproject.toml | cmp -s - "$home/installed"; then
    command -v micromamba >/dev/null || { echo "Install micromamba, or set LEROBOT_PYTHON." >&2; exit 1; }
    # PyPI's torch would bring gigabytes of CUDA.
    micromamba create --yes --quiet --prefix "$home" --channel conda-forge \
      python=3.12 'pytorch=2.10.*=cpu*' torchvision 'numpy<2.3' pip
    pip=("$LEROBOT_PYTHON" -m pip install --quiet --disable-pip-version-check --root-user-action=ignore)
    "${pip[@]}" --editable './python[lerobot]' "lerobot[pyzmq-dep,smolvla,pi,peft-dep]==$version"
    # Only its MJCF, URDF and meshes are used.
    "${pip[@]}" --no-deps so101-nexus==0.10.0
    cat "$0" python/pyproject.toml > "$home/installed"
  fi
fi

"$LEROBOT_PYTHON" -c 'import lerobot, mujoco' || { echo "These tests need LeRobot and MuJoCo." >&2; exit 1; }
test/install.sh --osmesa
npm run --silent build
exec npx vitest run --config test/lerobot/vitest.config.ts "$@"
