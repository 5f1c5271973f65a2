#!/usr/bin/env bash
# Builds build/lib/whilst-flink.jar, and prints the folder of the Flink that it is built against.
# That is FLINK_HOME, or else conda-forge's, which micromamba puts in build/flink.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh
readonly flink_version=2.1.0

# The two packages are laid out for Python, and Flink's scripts do not follow symbolic links.
install_flink() {
  if ! command -v micromamba >/dev/null; then
    echo "Set FLINK_HOME to a Flink ${flink_version%.*}, or install micromamba, which can fetch one" >&2
    exit 1
  fi
  echo "Installing Flink $flink_version in build/flink" >&2
  local packages=$PWD/build/flink-packages
  rm -rf "$packages"
  micromamba create --yes --quiet --no-deps --prefix "$packages" --channel conda-forge \
    "apache-flink=$flink_version" "apache-flink-libraries=$flink_version" >&2
  mkdir "$packages"/flink
  cp -r "$packages"/lib/python*/site-packages/pyflink/{bin,conf} "$packages"/pyflink/{bin,lib} "$packages"/flink
  mkdir "$packages"/flink/{log,opt,plugins}
  mv "$packages"/flink build/flink
  rm -rf "$packages"
}

command -v javac >/dev/null || install_packages openjdk-17-jdk-headless
tools/build.sh whilst
[[ -n ${FLINK_HOME:-} || -d build/flink ]] || install_flink
install_jars build/flink-kafka org.apache.flink:flink-connector-kafka:5.0.0-2.1
flink=${FLINK_HOME:-$PWD/build/flink}
JAVA_HOME=$(jdk_folder) cmake -B build --log-level=WARNING -DWHILST_FLINK_HOME="$flink" >&2
tools/build.sh whilst_flink
echo "$flink"
