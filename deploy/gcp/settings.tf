# The servers' /etc/default/nodestrike: the user's `settings`, and what the module alone knows of the deployment.
# Everything else is left to the server's own defaults.

locals {
  # A single address is someone whom the user knows. Any network beyond the local ones holds strangers.
  known_addresses = [for range in var.source_ranges : range if endswith(range, "/32") || !strcontains(range, "/")]
  classic_clients = coalesce(
    trimspace(lookup(var.settings, "NODESTRIKE_CLASSIC_ALLOW", "")),
    join(" ", concat(["local"], local.known_addresses)),
  )

  settings = merge(
    var.settings,
    {
      NODESTRIKE_LISTEN         = ":${var.game_port}"
      NODESTRIKE_METRICS_LISTEN = ":${local.ports.server_metrics}"
      NODESTRIKE_KEY_FILE       = "/etc/nodestrike/nodestrike.key"
      # The subnet is in both lists, so that no setting shuts out the generators, each of which has thousands of bots.
      NODESTRIKE_CLASSIC_ALLOW = "${var.subnet_range} ${local.classic_clients}"
      NODESTRIKE_UNCAPPED      = trimspace("${var.subnet_range} ${lookup(var.settings, "NODESTRIKE_UNCAPPED", "")}")
    },
    var.token_key_file == null ? {} : { NODESTRIKE_TOKEN_KEY_FILE = "/etc/nodestrike/token.key" },
    { for name, value in local.fleet_settings : name => value if var.fleet },
  )

  # The servers share one settings file, so each adds its own name to it as it starts.
  web_domains = { for index, domain in var.web_domains : "server-${index + 1}" => domain if !local.is_experiment }
  web_scripts = { for name, domain in local.web_domains : name => ["echo 'NODESTRIKE_WEB_DOMAIN=\"${domain}\"' >>\"$files/settings\""] }

  # Quoted as systemd's EnvironmentFile and the shell both read it.
  settings_file = join("", concat(
    ["# Written at every boot from the GCP module's `settings`. Change them there.\n"],
    [for name, value in local.settings : "${name}=\"${replace(value, "/[\\\\\"$`]/", "\\$0")}\"\n"],
  ))
}
