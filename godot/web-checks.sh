# shellcheck shell=bash
# Fixtures for the tests of the addon's WebSocket classes. It goes with .ci/checks.sh.

# As start_server, with a web port too. Also sets `web_address`.
# usage: start_web_server PROGRAM LOG [FLAG...]
# shellcheck disable=SC2034 # The caller reads it.
start_web_server() {
  start_server "$1" "$2" --web-listen 127.0.0.1:0 "${@:3}"
  web_address=$(sed -nE 's|.* web=(wss?://[0-9.:]+).*|\1|p' "$2")
  [[ $web_address ]] || fail "the server names no web address: $(<"$2")"
}

# Copies a Godot project, and gives the copy only the scripts of the addon in $ADDON.
# usage: assemble_project_without_library SOURCE COPY
assemble_project_without_library() {
  cp -R "$1" "$2"
  mkdir -p "$2/addons/nodestrike"
  find -L "$ADDON" -mindepth 1 -maxdepth 1 ! -name bin ! -name '*.gdextension*' \
    -exec cp -RL {} "$2/addons/nodestrike/" \;
}
