mock_provider "google" {}

variables {
  project       = "test-project"
  source_ranges = ["0.0.0.0/0"]
  package       = "tests/empty.deb"
  server_count  = 2
  web_domains   = ["eu1.example.com", "eu2.example.com"]
}

run "each_server_gets_its_own_name_and_port_443_is_open" {
  assert {
    condition     = strcontains(local.startup_scripts["server-2"], "\necho 'NODESTRIKE_WEB_DOMAIN=\"eu2.example.com\"' >>\"$files/settings\"\n")
    error_message = "The server does not get its name."
  }
  assert {
    condition     = local.rules.web.protocol == "tcp" && local.rules.web.port == 443 && one(local.rules.web.to) == "server"
    error_message = "The firewall is wrong."
  }
  assert {
    condition     = output.web_addresses["wss://eu2.example.com"] == google_compute_address.server["server-2"].address
    error_message = "The output is wrong."
  }
}

run "a_private_server_is_not_opened_to_everyone" {
  command = plan
  variables {
    source_ranges = ["203.0.113.7"]
  }
  expect_failures = [var.web_domains]
}

run "two_servers_cannot_share_a_name" {
  command = plan
  variables {
    web_domains = ["eu1.example.com", "eu1.example.com"]
  }
  expect_failures = [var.web_domains]
}

run "a_domain_in_settings_is_refused" {
  command = plan
  variables {
    web_domains = []
    settings    = { NODESTRIKE_WEB_DOMAIN = "eu1.example.com" }
  }
  expect_failures = [var.settings]
}
