# shellcheck shell=bash
# Assertions and fixtures for tests that are written in shell.

fail() {
  echo "FAILED: $1" >&2
  exit 1
}

# Runs each named function as a test.
run_tests() {
  local test
  for test; do
    echo "test: ${test//_/ }"
    "$test"
  done
}

expect_equal() { [[ $1 == "$2" ]] || fail "expected '$2', and got '$1'"; }

expect_text() { [[ $1 == *"$2"* ]] || fail "expected '$2' in: $1"; }

# usage: expect_refusal MESSAGE COMMAND...
expect_refusal() {
  local output
  if output=$("${@:2}" 2>&1); then
    fail "'${*:2}' should have failed: $output"
  fi
  expect_text "$output" "$1"
}

# Shows a command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || fail "$*: $output"
}

# usage: await_text TEXT COMMAND...
await_text() {
  local output deadline=$((SECONDS + 120))
  until output=$("${@:2}" 2>&1) && [[ $output == *"$1"* ]]; do
    ((SECONDS < deadline)) || fail "waited in vain for ${1:+"'$1' from "}${*:2}: $output"
    sleep 0.2
  done
}

await() { await_text '' "$@"; }

# Starts a server on a free port of loopback, as a job that the caller ends. Sets `server` to its pid, and `address`.
# usage: start_server PROGRAM LOG [FLAG...]
# shellcheck disable=SC2034 # The caller reads them.
start_server() {
  quietly "$1" --version
  "$1" serve --listen 127.0.0.1:0 --metrics-listen off --shards 1 --cores none "${@:3}" &>"$2" &
  server=$!
  await_text listening cat "$2"
  address=$(sed -nE 's/.* listen=([0-9.:]+).*/\1/p' "$2")
}

# Ends this shell's jobs, and deletes a folder.
end_jobs_and_delete() {
  local job
  for job in $(jobs -pr); do kill "$job" 2>/dev/null || true; done
  wait
  rm -rf "$1"
}

# Tells a Godot project of the addon's extension, which is all that an import would do for a test. It also spares
# an import the crash of quitting just after finding one (godotengine/godot#111048).
list_extension() {
  mkdir "$1/.godot"
  echo res://addons/nodestrike/nodestrike.gdextension >"$1/.godot/extension_list.cfg"
}

# Copies a Godot project, and gives the copy the addon in $ADDON.
# usage: assemble_project SOURCE COPY
assemble_project() {
  compgen -G "$ADDON/bin/*nodestrike*" >/dev/null || fail "$ADDON has no library; run godot/build-extension"
  cp -R "$1" "$2"
  mkdir "$2/addons"
  cp -RL "$ADDON" "$2/addons/nodestrike"
  list_extension "$2"
}

# Builds the server and the addon, unless $NODESTRIKE and $ADDON name them, and sets both.
# usage: build_server_and_addon CHECKOUT
build_server_and_addon() {
  if [[ ! ${NODESTRIKE:-} ]]; then
    cargo build --quiet --locked --manifest-path "$1/Cargo.toml" --bin nodestrike
    NODESTRIKE=${CARGO_TARGET_DIR:-$1/target}/debug/nodestrike
  fi
  if [[ ! ${ADDON:-} ]]; then
    "$1/godot/build-extension"
    ADDON=$1/godot/addons/nodestrike
  fi
}

# Has a client of examples/chat.rs say a line, and leave once that has come back from the server.
# usage: expect_chat COMMAND... join ADDRESS
expect_chat() {
  local heard
  heard=$(mktemp)
  # shellcheck disable=SC2094 # The typist waits for what the client hears.
  { echo hello && await grep -E 'Ada: hello|^exit' "$heard"; } | { "$@" Ada || echo "exit $?"; } &>"$heard"
  expect_equal "$(<"$heard")" $'* Ada is here\nAda: hello'
  rm "$heard"
}
