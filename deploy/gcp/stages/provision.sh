# shellcheck shell=bash disable=SC2154 # Part of ../experiment.
# Makes and deletes the VMs, with a state of their own, apart from any deployment made from the module.

unset TF_DATA_DIR TF_WORKSPACE
# The process id of an apply that is under way.
applying=''

configuration() {
  jq --null-input --arg source "./$(realpath --relative-to "$cloud" "$module")" --arg name "$name" \
    --arg project "$project" --arg zone "$zone" --argjson hours "$hours" --argjson monitoring "$monitoring" \
    --arg server "$server_type" --arg generator "$generator_type" --arg monitor "$monitor_type" \
    --argjson generators "$generators" '{
      "//": "nodestrike-experiment 1",
      module: {gcp: {
        source: $source, project: $project, zone: $zone, name: $name, lifetime_hours: $hours,
        server_machine_type: $server, generator_machine_type: $generator, generator_count: $generators,
        monitoring: $monitoring, monitor_machine_type: $monitor,
        experiment: "experiment.tar.gz", package: null, source_ranges: []
      }},
      output: {gcp: {value: "${module.gcp}", sensitive: true}}
    }'
}

recalled() { jq --raw-output --exit-status ".module.gcp.$1" "$cloud/main.tf.json"; }

recall_deployment() {
  name=$(recalled name) || fail "$cloud/main.tf.json is damaged; delete what the project holds of it by hand"
  if [[ $action != run ]]; then
    project=$(recalled project) zone=$(recalled zone) hours=$(recalled lifetime_hours)
  elif ! configuration | diff "$cloud/main.tf.json" - >&2; then
    fail "$out still has VMs that were made with other options, as above; repeat those, or pass --destroy first"
  fi
}

# The archive is what startup/experiment.sh unpacks on every VM.
prepare() {
  local archive=$cloud/archive
  mkdir -p "$archive"
  cp "$bench" "$archive/nodestrike-bench"
  cp "$module/stages/plan" "$archive/plan"
  cp "$checkout/.ci/godot" "$archive/install-godot"
  cp "$checkout"/.ci/debian-{archive,unpack} "$archive"
  [[ -z $godot ]] || cp "$godot" "$archive/godot-engine"
  ssh-keygen -q -t ed25519 -N '' -C experiment -f "$archive/key"
  tar --create --gzip --file "$cloud/experiment.tar.gz" --exclude .godot \
    --directory "$archive" . --directory "$checkout" godot
  rm -r "$archive"
  # A key with no passphrase, so that no poll stops to ask for one. It expires with the VMs.
  ssh-keygen -q -t ed25519 -N '' -C "$name" -f "$cloud/login-key"
  configuration >"$cloud/main.tf.json"
  run_tofu init || fail "${tofu##*/} init failed:" "$(<"$cloud/tofu.log")"
}

# Apart from the terminal and its signals: a run that is cut short can lose track of what it has made.
become_tofu() { exec setsid --wait "$tofu" -chdir="$cloud" "$@" -input=false -no-color &>"$cloud/tofu.log" </dev/null 9<&-; }
run_tofu() { (become_tofu "$@"); }

apply() {
  say "Creating the VMs, which takes a few minutes. The log is $cloud/tofu.log"
  touch "$cloud/provisioned"
  become_tofu apply -auto-approve &
  applying=$!
  local code=0
  wait "$applying" || code=$?
  applying=''
  ((code == 0)) || fail "${tofu##*/} apply failed:" "$(tail -n 30 "$cloud/tofu.log")"
}

# Never signalled: the provider would forget whatever GCP is still making, and no destroy could find that.
end_apply() {
  [[ $applying ]] || return 0
  say "Letting the apply finish, so that all that it makes can be deleted."
  wait "$applying"
}

read_outputs() {
  outputs=$("$tofu" -chdir="$cloud" output -json gcp) || fail "cannot read the VMs' addresses from ${tofu##*/}"
  $monitoring || return 0
  say "To watch, run: $(jq -r .grafana_tunnel_command <<<"$outputs")" \
    "and log in at http://localhost:3000 as admin, with the password $(jq -r .grafana_password <<<"$outputs")"
}

destroy() {
  local attempt
  say "Deleting everything, which takes a few minutes."
  for attempt in 1 2 3; do
    ((attempt == 1)) || sleep 20
    run_tofu destroy -auto-approve || continue
    rm -rf "$cloud"
    say "Nothing of the experiment is left in project $project."
    return 0
  done
  say "$(tail -n 30 "$cloud/tofu.log")"
  return 1
}
