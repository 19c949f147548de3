locals {
  is_experiment        = var.experiment != null
  has_private_machines = local.is_experiment || var.generator_count > 0 || var.monitoring || var.fleet

  possible_roles = {
    server = {
      count        = var.server_count
      machine_type = var.server_machine_type
      first_host   = 1024
      disk_gb      = 20
      script       = local.is_experiment ? "experiment" : "server"
    }
    generator = {
      count        = var.generator_count
      machine_type = var.generator_machine_type
      first_host   = 256
      disk_gb      = 20
      script       = local.is_experiment ? "experiment" : "generator"
    }
    monitor = {
      count        = var.monitoring ? 1 : 0
      machine_type = var.monitor_machine_type
      first_host   = 0
      disk_gb      = 50
      script       = "monitor"
    }
    directory = {
      count        = var.fleet ? 1 : 0
      machine_type = var.directory_machine_type
      first_host   = 1
      disk_gb      = 20
      script       = "directory"
    }
  }
  roles = { for name, role in local.possible_roles : name => role if role.count > 0 }

  # GCP changes a VM's machine type only within its series, or among these early ones.
  early_series = ["e2", "n1", "n2", "n2d", "t2d", "c2", "c2d"]
  series = {
    for name, role in local.roles :
    name => contains(local.early_series, split("-", role.machine_type)[0]) ? "early" : split("-", role.machine_type)[0]
  }

  # The early series would get the slowest disk, and from the fourth generation on only Hyperdisk will do. The rest choose well.
  disk_types = {
    for name, series in local.series :
    name => series == "early" ? "pd-balanced" : can(regex("^[a-z][4-9]", series)) ? "hyperdisk-balanced" : null
  }

  names = { for name, role in local.possible_roles : name => [for index in range(role.count) : "${name}-${index + 1}"] }
  machines = merge([
    for name, role in local.roles : {
      # A replaced VM keeps its internal address. GCP reserves the subnet's first two.
      for index, machine in local.names[name] :
      machine => merge(role, { role = name, address = cidrhost(var.subnet_range, role.first_host + 2 + index) })
    }
  ]...)

  # The scripts are plain shell, not templates, so that shellcheck reads them as they run.
  startup_scripts = {
    for name, machine in local.machines : name => join("\n", flatten([
      "#!/bin/bash",
      "BUCKET='${google_storage_bucket.role[machine.role].name}'",
      "RESULTS_BUCKET='${join("", google_storage_bucket.results[*].name)}'",
      "GRAFANA_REPOSITORY='${trimsuffix(var.grafana_repository, "/")}'",
      "EXPERIMENT_SSH_PORT=${local.ports.experiment_ssh}",
      "SERVER_METRICS_PORT=${local.ports.server_metrics}",
      replace(file("${path.module}/startup/common.sh"), "\r", ""),
      lookup(local.web_scripts, name, []),
      lookup(local.member_scripts, name, []),
      replace(file("${path.module}/startup/${machine.script}.sh"), "\r", ""),
    ]))
  }
}

# The provider would stop a VM for any new machine type, and leave it stopped when GCP refuses. This replaces it instead.
resource "terraform_data" "series" {
  for_each = local.machines

  input = local.series[each.value.role]
}

resource "google_compute_instance" "machine" {
  for_each = local.machines

  project                   = var.project
  name                      = "${var.name}-${each.key}"
  zone                      = var.zone
  machine_type              = each.value.machine_type
  allow_stopping_for_update = true
  labels                    = { nodestrike-deployment = var.name, nodestrike-role = each.value.role }

  # Unlike metadata_startup_script, this changes in place, so an apply never takes a server from its players.
  metadata = {
    startup-script = local.startup_scripts[each.key]
    enable-oslogin = "TRUE"
  }

  boot_disk {
    initialize_params {
      type  = local.disk_types[each.value.role]
      image = "debian-cloud/debian-13"
      size  = each.value.disk_gb
    }
  }

  network_interface {
    subnetwork = google_compute_subnetwork.this.id
    network_ip = each.value.address
    nic_type   = "GVNIC"

    dynamic "access_config" {
      for_each = [for name, address in google_compute_address.server : address.address if name == each.key]
      content {
        nat_ip = access_config.value
      }
    }
  }

  service_account {
    email = local.accounts[each.value.role]
    # IAM is what limits the account.
    scopes = ["cloud-platform"]
  }

  shielded_instance_config {
    enable_secure_boot = true
  }

  # Always stated, since the provider takes a missing block to mean whatever the VM has.
  scheduling {
    provisioning_model          = "STANDARD"
    automatic_restart           = var.lifetime_hours == null
    instance_termination_action = var.lifetime_hours == null ? null : "DELETE"

    dynamic "max_run_duration" {
      for_each = var.lifetime_hours[*]
      content {
        seconds = ceil(max_run_duration.value * 3600)
      }
    }
  }

  lifecycle {
    # The provider would also keep a VM in a subnet that is to be replaced, which GCP then refuses to delete.
    replace_triggered_by = [terraform_data.series[each.key], google_compute_subnetwork.this.id]

    # Otherwise the VM would be deleted before GCP refused its successor.
    precondition {
      condition     = !can(regex("^([a-z][0-9]a|a4x)-", each.value.machine_type))
      error_message = "${each.value.machine_type} has Arm CPUs, and the module's image is for x86-64. Choose a type such as n2-standard-2."
    }
  }

  # What the start-up script needs.
  depends_on = [
    google_compute_router_nat.this,
    google_storage_bucket_iam_member.role,
    google_storage_bucket_iam_member.results,
    google_storage_bucket_object.file,
    google_storage_bucket_object.text,
  ]
}
