variable "project" {
  description = "The id of the GCP project."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^([a-z0-9.-]+:)?[a-z][a-z0-9-]{4,28}[a-z0-9]$", var.project))
    error_message = "Give the project's id, such as my-game-4711, and not its name or number. `gcloud projects list` shows it."
  }
}

variable "zone" {
  description = "The zone of every VM."
  type        = string
  default     = "us-central1-a"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z]+-[a-z]+[0-9]+-[a-z]$", var.zone))
    error_message = "Give a zone, such as europe-west4-a, and not a region."
  }
}

variable "name" {
  description = "What every resource's name starts with. Two deployments in one project need two names."
  type        = string
  default     = "nodestrike"
  nullable    = false

  validation {
    condition     = can(regex("^[a-z][a-z0-9-]{0,18}[a-z0-9]$", var.name))
    error_message = "Use 2 to 20 lower-case letters, digits and inner hyphens, starting with a letter."
  }
}

variable "source_ranges" {
  description = "Who may reach the game's UDP port, such as [\"203.0.113.7/32\"]. [\"0.0.0.0/0\"] is everyone, and [] only the generators."
  type        = list(string)
  nullable    = false

  validation {
    condition     = alltrue([for range in var.source_ranges : can(cidrnetmask(range)) || can(cidrnetmask("${range}/32"))])
    error_message = "Each range must be an IPv4 address or network, such as 203.0.113.7 or 203.0.113.0/24."
  }
}

variable "package" {
  description = "The path of the Debian package that deploy/debian/build printed."
  type        = string

  validation {
    condition     = var.experiment != null || can(regex("\\.deb$", var.package))
    error_message = "Give the path of a .deb file; deploy/debian/build makes one and prints its path."
  }
}

variable "settings" {
  description = "The server's variables, such as { NODESTRIKE_ROOM_SIZE = 64 }. docs/settings.md lists them."
  type        = map(string)
  default     = {}
  nullable    = false

  validation {
    condition     = alltrue([for name, value in var.settings : can(regex("^[A-Z][A-Z0-9_]*$", name)) && can(regex("^[^\\r\\n]*$", value))])
    error_message = "Name each setting by its variable, such as NODESTRIKE_ROOM_SIZE for --room-size, and keep its value on one line."
  }

  validation {
    condition     = length(setintersection(keys(var.settings), ["NODESTRIKE_LISTEN", "NODESTRIKE_METRICS_LISTEN"])) == 0
    error_message = "The module sets both listen addresses to match its firewall. Use game_port to move the game."
  }

  validation {
    condition     = !contains(keys(var.settings), "NODESTRIKE_WEB_DOMAIN")
    error_message = "Name the servers in web_domains, which also opens their port 443."
  }

  # A server refuses any misspelt name as it starts. These need not get that far.
  validation {
    condition     = !anytrue([for name in keys(var.settings) : can(regex("^(NODESTRIKE)?(TOKEN)?KEYFILE$", replace(name, "_", "")))])
    error_message = "The module puts the keys on the servers. Name yours in key_file or token_key_file."
  }
}

variable "key_file" {
  description = "The path of a key from `nodestrike keygen`, for a pin that outlasts this deployment. By default the module makes one."
  type        = string
  default     = null

  validation {
    condition     = try(fileexists(pathexpand(var.key_file)), false) ? can(regex("^\\x{feff}?\\s*nodestrike-secret-key-1\\s+[A-Za-z0-9+/]{43}=\\s*$", file(pathexpand(var.key_file)))) : true
    error_message = "Give the file that `nodestrike keygen` wrote, in UTF-8, and not a public key or a token key."
  }
}

variable "token_key_file" {
  description = "The path of a key from `nodestrike keygen --token-key`. With it, joining needs a token."
  type        = string
  default     = null

  validation {
    condition     = var.token_key_file == null ? true : trimspace(var.token_key_file) != ""
    error_message = "It is blank. Give the key's path, or leave the variable out to let anyone join."
  }
}

variable "game_port" {
  description = "The game's UDP port."
  type        = number
  default     = 7777
  nullable    = false

  validation {
    condition     = var.game_port >= 1024 && var.game_port <= 65535 && floor(var.game_port) == var.game_port
    error_message = "Give a port from 1024 to 65535; the server has no privilege to bind a lower one."
  }
}

variable "web_domains" {
  description = "A name for each server, at which browsers reach it. It opens TCP port 443 to everyone, and accepts Let's Encrypt's terms of service."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for name in var.web_domains : can(regex("^([a-z0-9-]+\\.)+[a-z][a-z0-9-]*$", name))])
    error_message = "Give bare names in lower case, such as play.example.com."
  }

  validation {
    condition     = length(var.web_domains) == 0 || (length(var.web_domains) == var.server_count && length(distinct(var.web_domains)) == var.server_count)
    error_message = "Give each server a name of its own: as many as server_count."
  }

  validation {
    condition     = length(var.web_domains) == 0 || contains(var.source_ranges, "0.0.0.0/0") || var.token_key_file != null
    error_message = "Let's Encrypt needs port 443 open to everyone, so anyone could join past source_ranges. Add 0.0.0.0/0 to those, or set token_key_file."
  }

  validation {
    condition     = length(var.web_domains) == 0 || !contains(keys(var.settings), "NODESTRIKE_WEB_LISTEN")
    error_message = "The firewall opens port 443. Take NODESTRIKE_WEB_LISTEN out of settings."
  }
}

variable "server_count" {
  description = "How many server VMs to run. Each has its own static address."
  type        = number
  default     = 1
  nullable    = false

  validation {
    condition     = contains(range(1, 1001), var.server_count)
    error_message = "Give a whole number from 1 to 1000."
  }
}

variable "server_machine_type" {
  description = "The servers' machine type. Changing it stops and starts them, or replaces them where GCP cannot change it."
  type        = string
  default     = "n2-standard-2"
  nullable    = false
}

variable "fleet" {
  description = "Whether the servers share their rooms, through Valkey on a VM of its own. Changing it restarts them."
  type        = bool
  default     = false
  nullable    = false

  validation {
    condition     = !var.fleet || !anytrue([for name in keys(var.settings) : can(regex("^NODESTRIKE_(DIRECTORY|ADVERTISE)", name))])
    error_message = "With fleet, the module gives each server its directory and its address. Take those out of settings."
  }

  validation {
    condition     = !var.fleet || var.experiment == null
    error_message = "An experiment's servers cannot form a fleet. Leave fleet out."
  }
}

variable "directory_machine_type" {
  description = "The machine type of the fleet's Valkey."
  type        = string
  default     = "e2-medium"
  nullable    = false
}

variable "generator_count" {
  description = "How many load-generator VMs to run."
  type        = number
  default     = 0
  nullable    = false

  validation {
    condition     = contains(range(501), var.generator_count)
    error_message = "Give a whole number up to 500, or 0 for none."
  }
}

variable "generator_machine_type" {
  description = "The generators' machine type."
  type        = string
  default     = "n2-standard-4"
  nullable    = false
}

variable "monitoring" {
  description = "Whether to run a VM with Prometheus and Grafana."
  type        = bool
  default     = false
  nullable    = false
}

variable "monitor_machine_type" {
  description = "The monitoring VM's machine type."
  type        = string
  default     = "e2-medium"
  nullable    = false
}

variable "grafana_repository" {
  description = "Grafana's apt repository, or a mirror of it that also holds gpg-full.key."
  type        = string
  default     = "https://apt.grafana.com"
  nullable    = false

  validation {
    condition     = can(regex("^(https|file)://[A-Za-z0-9._~:/@%+-]+$", var.grafana_repository))
    error_message = "Give an https:// address."
  }
}

variable "subnet_range" {
  description = "The VMs' internal addresses."
  type        = string
  default     = "10.77.0.0/20"
  nullable    = false

  validation {
    condition     = can(cidrnetmask(var.subnet_range)) && can(cidrhost(var.subnet_range, 2047))
    error_message = "Give an IPv4 network of /21 or larger, such as 10.77.0.0/20."
  }
}

variable "lifetime_hours" {
  description = "If set, each VM deletes itself after running this long. Changing it replaces the VMs."
  type        = number
  default     = null

  validation {
    condition     = var.lifetime_hours == null ? true : var.lifetime_hours >= 0.25 && var.lifetime_hours <= 120 * 24
    error_message = "Give 0.25 to 2880 hours (120 days, which is GCP's limit), or null for no end."
  }
}

variable "experiment" {
  description = "For ./experiment: the archive that servers and generators unpack in place of the package."
  type        = string
  default     = null
}
