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

# Debian 12's own pip cannot use PyTorch's index.
$pip install --quiet --upgrade pip || echo "pip could not be upgraded. Going on with $($pip --version)." >&2

# The model is known to export with this torch. The Dockerfile and docs/installing.md name the same one.
torch=torch==2.13.0
if ! $pip show --quiet torch 2>/dev/null; then
  case "$(uname -sm)" in
  Linux*) # PyPI's torch brings gigabytes of CUDA, which fixbase does not need.
    echo "Installing a CPU build of torch." >&2
    complaint=$($pip install --quiet --retries 1 --timeout 20 --index-url https://download.pytorch.org/whl/cpu $torch 2>&1) || {
      echo "PyTorch's CPU index gave no $torch. pip said:" >&2
      printf '%s\n' "$complaint" | tail -n 3 | cut -c 1-400 >&2
      echo "Taking it from your usual index, where it may bring gigabytes of CUDA." >&2
      $pip install --quiet $torch
    }
    ;;
  "Darwin x86_64")
    echo "torch has no current wheel for Intel Macs. On Apple silicon, use a shell that is not under Rosetta." >&2
    exit 2
    ;;
  *) $pip install --quiet $torch ;;
  esac
fi

echo "Installing fixbase." >&2
if [ "${1:-}" = --dev ]; then
  $pip install --quiet --editable '.[dev]'
  # mypy and import-linter find a module only by its path. Git ignores these links, and no build needs them.
  for folder in api data ingest kb; do ln -sfn "../$folder" "fixbase/$folder"; done
  .venv/bin/python -m fixbase.ingest.packs.bundled # or the first search would have to build the starter pack
else
  $pip install --quiet ".${1:+[$1]}"
fi
echo "Installed: $(pwd)/.venv/bin/fixbase" >&2
