#!/usr/bin/env bash
# Runs a simulated shop for a minute and a half, with Prometheus, Whilst and Alertmanager, and prints
# the pages. The rules' lengths of time are cut to seconds. It needs the ports 9090, 9093 and 9100 to
# 9102 of 127.0.0.1.
set -euo pipefail
cd "$(dirname "$0")/../.."
source tools/packages.sh
tools/build.sh whilst
unpack_monitoring_programs
PATH=$PWD/build/bin:$PATH
cd samples/monitoring

data=$(mktemp -d)
trap 'jobs -p | xargs -r kill; wait; rm -r "$data"' EXIT
# start PORT COMMAND... returns once it listens there.
start() {
  "${@:2}" 2>"$data/$1.log" &
  until (: >"/dev/tcp/127.0.0.1/$1") 2>/dev/null; do
    sleep 0.05
    kill -0 $! 2>/dev/null || { cat "$data/$1.log" >&2 && return 1; }
  done
}

start 9093 prometheus-alertmanager --config.file=alertmanager.yml --storage.path="$data/alerts" \
  --web.listen-address=127.0.0.1:9093 --cluster.listen-address=
start 9100 whilst serve rules.sql --http 9100 --state "$data/state" --record "$data/recording" \
  --set patience=8s --set short_span=10s --set long_span=1m --set longest_deployment=15s
start 9090 prometheus --config.file=prometheus.yml --storage.tsdb.path="$data/samples" \
  --web.listen-address=127.0.0.1:9090
echo 'The live page is at http://127.0.0.1:9100'
python3 shop.py 9101 http://127.0.0.1:9100/inputs/traces/v1/traces 90
