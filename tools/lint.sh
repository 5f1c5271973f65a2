#!/usr/bin/env bash
# Checks formatting, the layers, the scripts and clang-tidy's rules. Given source files, it runs
# clang-tidy on those alone.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh
install_packages clang-format-19 clang-tidy-22 git python3-venv shellcheck
command -v javac >/dev/null || install_packages openjdk-17-jdk-headless

files() { git ls-files --cached --others --exclude-standard -- "$@"; }

[[ -x build/python/bin/mypy ]] || {
  python3 -m venv build/python
  build/python/bin/pip install --quiet ruff==0.14.10 mypy==1.19.1
}

files '*.cpp' '*.hpp' '*.c' '*.h' '*.java' | xargs clang-format-19 --dry-run --Werror
files '*.sh' .ci/run .ci/release | xargs shellcheck --external-sources
command -v npx >/dev/null || install_packages npm
# shellcheck disable=SC2016 # The inner shell finds where npx has put them.
npx --yes --package eslint@9.39.1 --package @eslint/js@9.39.1 --package globals@16.5.0 -- \
  bash -c 'NODE_PATH=$(dirname "$(command -v eslint)")/.. eslint --config tools/eslint.config.cjs .'
files '*.py' '*.pyi' '*.ipynb' | xargs build/python/bin/ruff check --quiet --cache-dir build/ruff --config tools/ruff.toml
files '*.py' '*.pyi' '*.ipynb' | xargs build/python/bin/ruff format --quiet --check --no-cache --config tools/ruff.toml
files 'tools/*.py' 'tools/*.pyi' 'samples/*.py' | xargs build/python/bin/mypy --strict --no-error-summary --cache-dir build/mypy
tools/check-layers.py

# clang-tidy needs a command for each file, JNI, and the header that a sample generates.
tools/build.sh inventory_header
jni=$(jdk_folder)/include
cmake -S . -B build/lint -G Ninja --log-level=WARNING -DWHILST_UNITY=OFF \
  -DWHILST_PYTHON="$PWD/build/venv/bin/python" \
  -DCMAKE_DISABLE_PRECOMPILE_HEADERS=ON \
  -DCMAKE_CXX_FLAGS="-isystem $PWD/build/samples/shop_inventories/generated -isystem $jni -isystem $jni/linux" >/dev/null
(($#)) || set -- '*.cpp' '*.c'
files "$@" | xargs tools/tidy.py
