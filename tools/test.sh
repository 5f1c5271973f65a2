#!/usr/bin/env bash
# Builds everything and runs the tests. Arguments go to ctest: `-R Join` picks tests by name.
set -euo pipefail
cd "$(dirname "$0")/.."

tools/build.sh all
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --progress "$@"
