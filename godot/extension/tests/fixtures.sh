# shellcheck shell=bash
# shellcheck disable=SC2154 # The caller sets `root`, `scratch` and `pattern`.
# What `run` and `run-web` share. Each has a `serve_as` of its own.

# shellcheck source=.ci/checks.sh
source "$root/.ci/checks.sh"
# shellcheck source=godot/web-checks.sh
source "$root/godot/web-checks.sh"

# shellcheck disable=SC2016 # The backquotes are Markdown's.
REASONS=$(sed -nE 's/^\| [0-9]+ \| `([a-z_]+)` \|.*/\1/p' "$root/docs/link.md")
export REASONS DOCS=$root/docs

start_servers() {
  KEY=$("$NODESTRIKE" keygen "$scratch/server.key" 2>/dev/null)
  quietly "$NODESTRIKE" keygen --token-key "$scratch/token.key"
  local token=("$NODESTRIKE" token --token-key-file "$scratch/token.key" --room vault --player)
  HOST_TOKEN=$("${token[@]}" grace)
  GUEST_TOKEN=$("${token[@]}" ada)
  CHESS_TOKEN=$("${token[@]}" bob --game 'Space Chess')
  PROJECT_TOKEN=$("${token[@]}" eve --game 'NodeStrike addon tests' --room école)
  GUEST_ONLY_TOKEN=$("${token[@]}" gus --guest)
  QUICK_TOKEN=$("$NODESTRIKE" token --token-key-file "$scratch/token.key" --player quinn --quick-play)
  export QUICK_TOKEN KEY HOST_TOKEN GUEST_TOKEN CHESS_TOKEN PROJECT_TOKEN GUEST_ONLY_TOKEN
  serve_as SERVER --link-timeout 60s
  serve_as THRIFTY_SERVER --relay-bandwidth 10kB/s
  serve_as HASTY_SERVER --link-timeout 3s
  serve_as GUARDED_SERVER --key-file "$scratch/server.key" --token-key-file "$scratch/token.key"
}

# As start_web_server, with TLS. Leaves the certificate in the exported CERTIFICATE.
# usage: start_secure_server [FLAG...]
start_secure_server() {
  export CERTIFICATE=$scratch/certificate.pem
  quietly openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=localhost \
    -addext subjectAltName=DNS:localhost -keyout "$scratch/tls.key" -out "$CERTIFICATE"
  start_web_server "$NODESTRIKE" "$scratch/secure.log" --tls-cert "$CERTIFICATE" --tls-key "$scratch/tls.key" "$@"
  web_address=${web_address/127.0.0.1/localhost}
}

# Passes if Godot exits with 0, having printed TEXT and no panic.
# usage: expect_godot TEXT ARGUMENT...
expect_godot() {
  local output
  output=$(timeout 300 "$GODOT" --headless --path "$scratch/project" "${@:2}" 2>&1) ||
    fail "Godot exited with $?: $output"
  [[ $output == *"$1"* && ${output,,} != *panic* ]] || fail "expected '$1' and no panic in: $output"
  grep -F -e "$1" -e measured: <<<"$output"
}

run_suites() { expect_godot ' passed, 0 failed' --script main.gd -- "$pattern" "$@"; }

# Each argument is a list of suites, which share a process.
run_side_by_side() {
  local suites lane lanes=() status=0 most=${AT_ONCE:-$#}
  [[ $most =~ ^[1-9][0-9]*$ ]] || fail "AT_ONCE is '$most'; it must be a number from 1"
  for suites; do
    while (($(jobs -pr | grep -cxF "$(printf '%s\n' 0 "${lanes[@]}")") >= most)); do sleep 0.2; done
    # shellcheck disable=SC2086 # It is a list of names.
    run_suites $suites &
    lanes+=($!)
  done
  for lane in "${lanes[@]}"; do wait "$lane" || status=$?; done
  return "$status"
}
