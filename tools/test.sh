#!/usr/bin/env bash
# Builds everything and runs the tests. Arguments go to ctest: `-R Join` picks tests by name.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

tools/build.sh all
install_packages curl netcat-openbsd openssl
unpack_program prometheus promtool
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --progress "$@"
