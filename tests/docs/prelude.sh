#!/usr/bin/env bash
# Comes before a guide's commands, and does what its reader would do in other terminals.
set -euo pipefail
ip link set lo up

# usage: is_ready LOG COMMAND...
is_ready() {
  if [[ $* =~ --clients\ ([0-9]+) ]]; then
    nodestrike rooms --json | grep -E "\"players\": ?${BASH_REMATCH[1]}\b" >/dev/null
  else
    grep --quiet listening "$1"
  fi
}

# Starts a server or bots, and returns when they are ready. A new server replaces the last, and is `$PID`.
keep_running() {
  local - log
  set +x
  log=$(mktemp log.XXXX)
  if [[ $2 == serve && -v PID && $* != *--take-over* ]]; then
    kill "$PID"
    wait "$PID"
  fi
  "$@" &>"$log" &
  [[ $2 != serve ]] || PID=$!
  until is_ready "$log" "$@"; do
    kill -0 $! || { cat "$log" >&2 && return 1; }
    sleep 0.05
  done
}

set -x
