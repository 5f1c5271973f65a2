#!/usr/bin/env bash
# tools/fuzz.sh TARGET [SECONDS] runs libFuzzer on some parsers: sql, csv, json, times, lines, otlp or
# protobuf. It starts from the samples and the tests' scripts.
# An input that shows a fault is left in tests/fuzz/findings.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

target=${1:?give a target: sql, csv, json, times, lines, otlp or protobuf}
corpus=build/fuzz/corpus/$target

seed() {
  case $target in
    sql)
      cp --backup=numbered samples/*/*.sql "$corpus"
      awk -v to="$corpus/case" '/^(@|###)/ { close(file); file = /^@sql/ ? to NR : ""; next }
        file { print > file }' tests/cases/*.test
      ;;
    csv) cp --backup=numbered samples/*/*.[ct]sv "$corpus" ;;
    json) cp --backup=numbered samples/*/*.json* "$corpus" ;;
    times)
      grep -ohE '[0-9A-Z][-0-9A-Za-z/., ]*[0-9]:[0-9][^,;"]*' samples/*/*.csv tests/cases/files.test |
        awk -v to="$corpus/time" '{ printf "%s", $0 > (to NR); close(to NR) }'
      ;;
    lines | otlp)
      awk -v to="$corpus/case" '/^(@|###)/ { close(file); file = /^@file/ ? to NR : ""; next }
        file { print > file }' tests/cases/monitoring.test
      ;;
    protobuf) printf '\n\020\022\016\022\014*\001aJ\007\n\001k\022\002\030\001' >"$corpus/span" ;;
    *) echo "no target $target" >&2 && return 1 ;;
  esac
}

tools/build.sh whilst
install_packages clang-19 libclang-rt-19-dev
cmake -S . -B build/fuzz -G Ninja --log-level=WARNING -DCMAKE_BUILD_TYPE=None \
  -DCMAKE_CXX_COMPILER=clang++-19 \
  -DCMAKE_CXX_FLAGS='-O1 -gline-tables-only -w' \
  -DWHILST_SANITIZE=address,undefined,fuzzer-no-link
cmake --build build/fuzz --parallel "$(nproc)" --target whilst-fuzz
mkdir -p "$corpus"
seed
WHILST_FUZZ_TARGET=$target build/fuzz/bin/whilst-fuzz "$corpus" -max_total_time="${2:-600}" \
  -max_len=2000 -timeout=10 -artifact_prefix="tests/fuzz/findings/$target-"
