#!/usr/bin/env bash
# Checks formatting, the layers, the scripts and clang-tidy's rules. Given source files, it runs
# clang-tidy on those alone.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh
install_packages clang-format-19 clang-tidy-19 git shellcheck

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

# A layer may not include the private headers of those that are built on it.
check_layer() {
  local layer=$1 later=$2
  if grep -rnE "#include \"($later)/" "$layer"; then
    echo "$layer/ may not include these" >&2
    return 1
  fi
}

files '*.cpp' '*.hpp' | xargs clang-format-19 --dry-run --Werror
files '*.sh' .ci/run | xargs shellcheck --external-sources
check_layer engine 'operators|adapters|tools'
check_layer operators 'adapters|tools'
check_layer adapters 'operators|tools'

tools/build.sh inventory_header # A sample includes it.
(($#)) || set -- '*.cpp'
files "$@" | awk '
  { folder = $0; sub("/[^/]*$", "", folder) }
  NR > 1 { printf (folder == last && count++ < 9) ? " " : "\n" }
  folder != last || count > 9 { count = 0 }
  { printf "%s", $0; last = folder }
' | xargs -L 1 -P "$(nproc)" tools/tidy.sh
