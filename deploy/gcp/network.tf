# A network of its own, where everything inbound is refused but for the rules below.

locals {
  region = replace(var.zone, "/-[a-z]$/", "")

  ports = {
    ssh            = 22
    experiment_ssh = 2222
    web            = 443
    grafana        = 3000
    directory      = 6379
    server_metrics = 9777
    load_metrics   = 9778
  }

  # Where Identity-Aware Proxy's tunnels come from.
  iap_range = "35.235.240.0/20"

  # A rule admits either address ranges or the VMs of one role.
  possible_rules = {
    game           = { protocol = "udp", port = var.game_port, ranges = var.source_ranges, to = ["server"] }
    game-load      = { protocol = "udp", port = var.game_port, from = "generator", to = ["server"] }
    web            = { protocol = "tcp", port = local.ports.web, ranges = ["0.0.0.0/0"], to = length(local.web_domains) > 0 ? ["server"] : [] }
    server-metrics = { protocol = "tcp", port = local.ports.server_metrics, from = "monitor", to = local.is_experiment ? [] : ["server"] }
    load-metrics   = { protocol = "tcp", port = local.ports.load_metrics, from = "monitor", to = ["generator"] }
    ssh            = { protocol = "tcp", port = local.ports.ssh, ranges = [local.iap_range], to = keys(local.roles) }
    grafana        = { protocol = "tcp", port = local.ports.grafana, ranges = [local.iap_range], to = ["monitor"] }
    directory      = { protocol = "tcp", port = local.ports.directory, from = "server", to = ["directory"] }
    experiment = {
      protocol = "tcp", port = local.ports.experiment_ssh, from = "generator"
      to       = local.is_experiment ? ["server", "generator"] : []
    }
  }

  # GCP reads no source as everyone and no target as every VM, so a rule that lacks either must not exist.
  rules = {
    for name, rule in local.possible_rules : name => rule
    if try(length(rule.ranges) > 0, contains(keys(local.roles), rule.from))
    && length(rule.to) > 0 && length(setsubtract(rule.to, keys(local.roles))) == 0
  }
}

resource "google_compute_network" "this" {
  project                 = var.project
  name                    = var.name
  auto_create_subnetworks = false
}

resource "google_compute_subnetwork" "this" {
  project                  = var.project
  name                     = var.name
  region                   = local.region
  network                  = google_compute_network.this.id
  ip_cidr_range            = var.subnet_range
  private_ip_google_access = true
}

resource "google_compute_firewall" "allow" {
  for_each = local.rules

  project                 = var.project
  name                    = "${var.name}-${each.key}"
  network                 = google_compute_network.this.id
  direction               = "INGRESS"
  source_ranges           = try(each.value.ranges, null)
  source_service_accounts = can(each.value.from) ? [local.accounts[each.value.from]] : null
  target_service_accounts = [for role in each.value.to : local.accounts[role]]

  allow {
    protocol = each.value.protocol
    ports    = [each.value.port]
  }
}

# An address outlives its VM. An experiment has none, since one left behind would still be billed.
resource "google_compute_address" "server" {
  for_each = { for name, machine in local.machines : name => machine if machine.role == "server" && !local.is_experiment }

  project = var.project
  name    = "${var.name}-${each.key}"
  region  = local.region
}

# VMs without a public address reach their package sources through Cloud NAT.
resource "google_compute_router" "this" {
  count = local.has_private_machines ? 1 : 0

  project = var.project
  name    = var.name
  region  = local.region
  network = google_compute_network.this.id
}

resource "google_compute_router_nat" "this" {
  count = local.has_private_machines ? 1 : 0

  project                            = var.project
  name                               = var.name
  region                             = local.region
  router                             = google_compute_router.this[0].name
  nat_ip_allocate_option             = "AUTO_ONLY"
  source_subnetwork_ip_ranges_to_nat = "ALL_SUBNETWORKS_ALL_IP_RANGES"
}
