#!/usr/bin/env bash
# Installs what is missing, then builds the given CMake targets, optimized, into build/bin.
# With no arguments it builds whilst and whilst-bench; `all` adds the samples, the tests, and
# the Python package in build/site.
# WHILST_WERROR=ON in the environment of the first build makes warnings errors.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

install_packages g++ cmake ninja-build libavro-dev libboost1.81-dev libboost-url1.81-dev libcctz-dev \
  libcli11-dev libconcurrentqueue-dev libcurl4-openssl-dev libfast-float-dev libfmt-dev \
  libgmock-dev libgtest-dev libhwy-dev libjemalloc-dev libprotozero-dev librdkafka-dev libre2-dev \
  libsimdjson-dev libsnappy-dev libssl-dev libutf8proc-dev libxxhash-dev libzstd-dev \
  nlohmann-json3-dev tzdata zlib1g-dev

(($#)) || set -- whilst whilst-bench
if [[ ! -e build/build.ninja && ! -e build/Makefile ]]; then
  cmake -S . -B build -G Ninja --log-level=WARNING -DWHILST_WERROR="${WHILST_WERROR:-OFF}" >&2
fi
# Apache's libraries for Parquet come with pyarrow, and a recent librdkafka with confluent-kafka.
mapfile -t wanted < <(grep '^requires = ' pyproject.toml | grep -o '\(nanobind\|pyarrow\|confluent\)[^"]*')
if ! install_python_packages "${wanted[@]}"; then
  echo 'Building without Parquet and the Python package' >&2
elif grep -qx 'WHILST_PYTHON:FILEPATH=' build/CMakeCache.txt; then
  cmake build --log-level=WARNING -DWHILST_PYTHON="$PWD/build/venv/bin/python" >&2
fi
cmake --build build --parallel "$(nproc)" --target "$@" >&2
