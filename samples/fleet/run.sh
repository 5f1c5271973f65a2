#!/usr/bin/env bash
# Serves alerts.sql with a timeout of two seconds, and plays a fleet against it. An argument gives
# another port than 7001.
set -euo pipefail
cd "$(dirname "$0")"
../../tools/build.sh whilst
port=${1:-7001}

../../build/bin/whilst serve alerts.sql --state none --set timeout=2s -i "beats=tcp://127.0.0.1:$port" &
server=$!
trap 'kill "$server" 2>/dev/null; wait' EXIT
until (: >"/dev/tcp/127.0.0.1/$port") 2>/dev/null; do
  sleep 0.05
  kill -0 "$server" 2>/dev/null
done
./send.sh "$port"
