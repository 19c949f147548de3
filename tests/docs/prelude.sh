#!/usr/bin/env bash
# Comes before a guide's commands, and does what its reader would do in other terminals.
set -euo pipefail
ip link set lo up
output=$PWD/output
# So that `kick` and `drain` can find no server but the guide's.
export NODESTRIKE_ADMIN_SOCKET=$PWD

# With the workspace's profile and lock file, a guide's crate shares its built dependencies, and needs no network.
export CARGO_NET_OFFLINE=true CARGO_INCREMENTAL=0
mkdir .cargo
sed -n '/^\[profile\.dev\]/,/^$/p; /^\[profile\.dev\./,/^$/p' "$CLONE/Cargo.toml" >.cargo/config.toml

cargo() {
  # A release build would share nothing, and take minutes.
  [[ ${2:-} != --release ]] || set -- "$1" "${@:3}"
  # By its real path, the library is built once for all the guides.
  command cargo "${@/#..\/nodestrike/$CLONE}" || return
  [[ $1 != new ]] || cp "$CLONE/Cargo.lock" "${!#}"
}

# usage: has_printed TEXT FILE
has_printed() { [[ $(tr --squeeze-repeats ' ' <"$2") == *"$1"* ]]; }

# Judges the last command.
# usage: expect STATUS TEXT
expect() {
  cat "$output" >&2
  ((${status:?} == $1))
  has_printed "$2" "$output"
}

# usage: is_ready LOG TEXT COMMAND...
is_ready() {
  if [[ $2 ]]; then
    has_printed "$2" "$1"
  elif [[ $* =~ --clients\ ([0-9]+) ]]; then
    nodestrike rooms --port 7777 --json | grep -E "\"players\": ?${BASH_REMATCH[1]}\b" >/dev/null
  else
    grep --quiet -E 'listening|Ready to accept connections' "$1"
  fi
}

# Starts a server, bots or a client, and returns when it is ready or has printed TEXT.
# A new server on the default port replaces the last, and is `$PID`.
# usage: keep_running TEXT COMMAND...
keep_running() {
  local - text=$1 log deadline
  set +x
  shift
  [[ $1 != cargo ]] || cargo build
  if [[ $2 == serve && -v PID && ! $* =~ --take-over|--listen ]]; then
    kill "$PID"
    wait "$PID"
  fi
  log=$(mktemp "$output.XXXX")
  "$@" &>"$log" &
  [[ $2 != serve ]] || PID=$!
  deadline=$((SECONDS + 60))
  until is_ready "$log" "$text" "$@"; do
    if ! kill -0 $! || ((SECONDS > deadline)); then
      cat "$log" >&2
      return 1
    fi
    sleep 0.05
  done
}

# The trace stays out of the output that is judged.
exec 9>&2
BASH_XTRACEFD=9
set -x
