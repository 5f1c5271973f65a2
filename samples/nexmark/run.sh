#!/usr/bin/env bash
# Makes Nexmark's events, runs q0 to q22, and checks each answer against DuckDB's.
# The arguments are the number of events, and how many come in a second of their own time.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/packages.sh

tools/build.sh whilst nexmark_generate
install_python_peers
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
build/bin/nexmark_generate "$folder" "${1:-400000}" "${2:-10000}"
build/venv/bin/python samples/nexmark/check.py build/bin/whilst "$folder"
