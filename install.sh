#!/bin/sh
# Installs fixbase into .venv with a CPU build of torch.
# Usage: ./install.sh [EXTRAS | --dev]   EXTRAS is a list such as slack,mcp; --dev adds them all and the test tools.
set -eu
cd "$(dirname "$0")"

python=${PYTHON:-python3}
"$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
  echo "fixbase needs Python 3.11 or newer. Name one: PYTHON=python3.12 $0" >&2
  exit 2
}
[ -x .venv/bin/pip ] || "$python" -m venv .venv
pip=".venv/bin/pip --disable-pip-version-check"

# On Linux, PyPI's torch brings gigabytes of CUDA, which fixbase does not need.
torch=torch==2.13.0
if [ "$(uname)" = Linux ] && ! $pip show --quiet torch 2>/dev/null; then
  echo "Installing a CPU build of torch." >&2
  $pip install --quiet --retries 1 --timeout 20 --index-url https://download.pytorch.org/whl/cpu $torch 2>/dev/null || {
    echo "PyTorch's CPU index cannot be reached. Taking $torch from your usual index." >&2
    $pip install --quiet $torch
  }
fi

echo "Installing fixbase." >&2
if [ "${1:-}" = --dev ]; then
  $pip install --quiet --editable '.[dev]'
  # mypy and import-linter find a module only by its path. Git ignores these links, and no build needs them.
  for folder in api data ingest kb; do ln -sfn "../$folder" "fixbase/$folder"; done
else
  $pip install --quiet ".${1:+[$1]}"
fi
echo "Installed: $(pwd)/.venv/bin/fixbase" >&2
