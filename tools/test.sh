#!/usr/bin/env bash
# Builds everything and runs the tests. Arguments go to ctest: `-R Join` picks tests by name.
# `tools/test.sh flink` instead runs those that need a Flink cluster, and so Java.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

command -v node >/dev/null || install_packages nodejs
if [[ ${1:-} == flink ]]; then
  FLINK_HOME=$(tools/flink.sh)
  export FLINK_HOME
  install_kafka
  node tests/flink/cluster.test.mjs
  exec node tests/flink/topics.test.mjs
fi

tools/build.sh all
install_packages bsdutils chromium chromium-driver curl fonts-dejavu-core mandoc \
  netcat-openbsd openssl zstd
install_packages libestr0 libfastjson4 libpopt0
unpack_whole rsyslog
unpack_whole logrotate
unpack_whole nginx
unpack_monitoring_programs
unpack_program prometheus promtool
unpack_program prometheus-node-exporter prometheus-node-exporter
unpack_program victoria-metrics vmagent
if [[ ! -e build/senders/installed ]]; then
  install_packages python3-venv
  python3 -m venv build/senders
  build/senders/bin/pip install --quiet opentelemetry-sdk==1.46.2 \
    opentelemetry-exporter-otlp-proto-http==1.46.2 influxdb-client==1.49.0
  touch build/senders/installed
fi
install_python_peers
install_kafka
ctest --test-dir build --parallel "$(nproc)" --output-on-failure --no-tests=error --progress "$@"
