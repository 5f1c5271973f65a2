#!/usr/bin/env bash
# Plays a fleet for ten seconds, to the port given. spare-1, whose rack is in maintenance, never
# reports, and db-1's clock is an hour fast.
set -euo pipefail
exec 3>"/dev/tcp/127.0.0.1/${1:-7001}"

# beat SECONDS HOST... has each host report five times a second.
beat() {
  local beats=$(($1 * 5)) host error
  shift
  while ((beats-- > 0)); do
    for host in "$@"; do
      error=0
      [[ $host != db-1 ]] || error=3600
      TZ=UTC printf '{"time":"%(%FT%TZ)T","host":"%s"}\n' $((EPOCHSECONDS + error)) "$host" >&3
    done
    sleep 0.2
  done
}

echo 'fleet: all is well' >&2
beat 2 web-1 web-2 db-1
echo 'fleet: web-2 stops' >&2
beat 3 web-1 db-1
echo 'fleet: web-2 is back' >&2
beat 2 web-1 web-2 db-1
echo 'fleet: every host stops' >&2
beat 3
