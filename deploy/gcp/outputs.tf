locals {
  machine  = google_compute_instance.machine
  location = "--project ${var.project} --zone ${var.zone}"
  ssh      = { for key, machine in local.machine : key => "gcloud compute ssh ${machine.name} ${local.location} --tunnel-through-iap" }

  public_key = one(data.external.public_key[*].result.public)

  # Bots speak Link wherever it is served, since a server of your own, or one with tokens, has no classic protocol.
  serves_link   = !contains(["none", "off"], lower(trimspace(lookup(var.settings, "NODESTRIKE_GAMES", ""))))
  load_protocol = local.serves_link ? "link --server-key ${coalesce(local.public_key, "KEY")}" : "classic"
  # Only root and the service may read the token key.
  load = var.token_key_file == null ? "nodestrike load" : "sudo nodestrike load --token-key-file ${local.settings.NODESTRIKE_TOKEN_KEY_FILE}"
}

output "server_addresses" {
  description = "What players dial."
  value       = [for key in local.names.server : "${google_compute_address.server[key].address}:${var.game_port}" if !local.is_experiment]
}

output "web_addresses" {
  description = "What browsers dial, and the address that each name's A record must have."
  value       = { for key, domain in local.web_domains : "wss://${domain}" => google_compute_address.server[key].address }
}

output "public_key" {
  description = "What Link clients pin. Every server has the same."
  value       = local.public_key
}

output "internal_addresses" {
  description = "Each VM's address inside the network."
  value       = { for key, machine in local.machine : key => machine.network_interface[0].network_ip }
}

output "ssh_commands" {
  description = "Logs in to each VM."
  value       = local.ssh
}

output "load_commands" {
  description = "Plays bots from each generator. The generators take the servers in turn."
  value = [
    for index, key in local.names.generator : format(
      "%s --command '%s %s:%d --protocol %s --clients 2000 --duration 5m --metrics-listen :%d'",
      local.ssh[key],
      local.load,
      local.machine[element(local.names.server, index)].network_interface[0].network_ip,
      var.game_port,
      local.load_protocol,
      local.ports.load_metrics,
    ) if !local.is_experiment
  ]
}

output "upgrade_command" {
  description = "After an apply, brings one VM after another up to date, and stops at the first that fails."
  value = join(" &&\n", [
    for key in concat(local.names.directory, local.names.monitor, local.names.generator, local.names.server) :
    "${local.ssh[key]} --command 'sudo rm -f /run/nodestrike-startup && sudo google_metadata_script_runner startup && grep -x ready /run/nodestrike-startup'"
  ])
}

output "grafana_tunnel_command" {
  description = "Puts Grafana at http://localhost:3000 for as long as it runs."
  value = one([
    for key in local.names.monitor :
    "gcloud compute start-iap-tunnel ${local.machine[key].name} ${local.ports.grafana} --local-host-port localhost:3000 ${local.location}"
  ])
}

output "grafana_login" {
  description = "How to log in to Grafana."
  value       = var.monitoring ? "http://localhost:3000 as admin, with the password from `tofu output -raw grafana_password`" : null
}

output "grafana_password" {
  description = "The password of Grafana's admin, made for this deployment."
  value       = one(random_password.grafana[*].result)
  sensitive   = true
}

output "results_bucket" {
  description = "In an experiment, where the first generator keeps a copy of the results."
  value       = one(google_storage_bucket.results[*].name)
}
