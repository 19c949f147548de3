# Prometheus alert rules, for any job name and any scrape interval up to a minute.
# Each `for` is longer than its rule's window, so that a single burst fires nothing. Rules with no `for`
# are about events that cost players something even once.
groups:
  - name: nodestrike
    rules:
      - alert: NodeStrikeDown
        # A target is ours if it has served our metrics, or if its job has our name. ALERTS keeps the
        # alert firing once those metrics are more than a day old.
        expr: |
          up == 0 and on (job, instance) (
            last_over_time(nodestrike_info[1d])
            or ALERTS{alertname="NodeStrikeDown"}
            or up{job="nodestrike"}
          )
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} does not answer Prometheus."
          runbook: docs/runbook.md#nodestrikedown

      - alert: NodeStrikeTicksSlow
        expr: |
          min without (shard) (rate(nodestrike_ticks_total[2m])) / nodestrike_tick_hertz < 0.9
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "A shard of {{ $labels.instance }} runs only {{ $value | humanizePercentage }} of its ticks."
          runbook: docs/runbook.md#nodestriketicksslow

      - alert: NodeStrikeTicksLate
        expr: |
          max without (shard) (histogram_quantile(0.99, rate(nodestrike_tick_lateness_seconds_bucket[2m])))
            > 0.2 / nodestrike_tick_hertz
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "On a shard of {{ $labels.instance }}, 1% of ticks are over {{ $value | humanizeDuration }} late."
          runbook: docs/runbook.md#nodestriketickslate

      - alert: NodeStrikeKernelDrops
        expr: |
          sum without (shard) (
            rate(nodestrike_packets_dropped_total{reason=~"receive_buffer_full|send_buffer_full|send_failed"}[2m])
          ) > 1
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} loses {{ $value | humanize }} datagrams a second to {{ $labels.reason }}."
          runbook: docs/runbook.md#nodestrikekerneldrops

      - alert: NodeStrikeNearCapacity
        # Unconfirmed seats give way to newcomers, so they do not fill a server. Each protocol has its own.
        expr: |
          (
            sum without (shard) (nodestrike_clients - nodestrike_unconfirmed_clients - nodestrike_link_clients)
              > sum without (shard) (nodestrike_link_clients)
            or sum without (shard) (nodestrike_link_clients)
          ) / nodestrike_max_clients > 0.9
            unless nodestrike_draining == 1
        for: 5m
        labels:
          severity: warning
          resource: seats
        annotations:
          summary: "{{ $value | humanizePercentage }} of the seats on {{ $labels.instance }} are taken."
          runbook: docs/runbook.md#nodestrikenearcapacity

      - alert: NodeStrikeNearCapacity
        expr: |
          max without (shard) (rate(nodestrike_shard_busy_seconds_total[2m])) > 0.8
            unless nodestrike_draining == 1
        for: 5m
        labels:
          severity: warning
          resource: cpu
        annotations:
          summary: "A shard of {{ $labels.instance }} is busy {{ $value | humanizePercentage }} of the time."
          runbook: docs/runbook.md#nodestrikenearcapacity

      - alert: NodeStrikeOnFallback
        expr: nodestrike_info{io="mmsg"}
        for: 5m
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} runs on recvmmsg and sendmmsg, not on io_uring."
          runbook: docs/runbook.md#nodestrikeonfallback

      - alert: NodeStrikeJoinFlood
        # A flood piles up unconfirmed seats. Where there are too few seats for that, it is refused.
        expr: |
          sum without (shard) (nodestrike_unconfirmed_clients) > 250
          or sum without (shard, reason) (
            rate(nodestrike_packets_dropped_total{reason=~"server_full|join_backlog|handshake_backlog"}[2m])
          ) > 200
          or sum without (reason) (rate(nodestrike_link_refusals_total{reason="full"}[2m])) > 200
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} gets far more JOINs than become players."
          runbook: docs/runbook.md#nodestrikejoinflood

      - alert: NodeStrikeRoomPanics
        expr: sum without (shard) (increase(nodestrike_link_room_panics_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A room's code has panicked on {{ $labels.instance }}, and its players were disconnected."
          runbook: docs/runbook.md#nodestrikeroompanics

      - alert: NodeStrikeRelayCapped
        expr: sum without (shard) (increase(nodestrike_link_relay_throttles_total[10m])) > 0
        labels:
          severity: warning
        annotations:
          summary: "A sender on {{ $labels.instance }} has reached the relay's cap, and its messages were dropped or delayed."
          runbook: docs/runbook.md#nodestrikerelaycapped

      - alert: NodeStrikeOverShare
        expr: sum without (shard) (rate(nodestrike_link_room_throttles_total[2m])) > 0
        for: 3m
        labels:
          severity: warning
          action: throttled
        annotations:
          summary: "{{ $labels.instance }} keeps slowing a room that takes more than its share of time."
          runbook: docs/runbook.md#nodestrikeovershare

      - alert: NodeStrikeOverShare
        expr: sum without (reason) (rate(nodestrike_link_refusals_total{reason="over_share"}[2m])) > 0
        for: 3m
        labels:
          severity: warning
          action: refused
        annotations:
          summary: "{{ $labels.instance }} keeps refusing a room or an address that has its share already."
          runbook: docs/runbook.md#nodestrikeovershare

      - alert: NodeStrikeOverShare
        expr: sum without (reason) (increase(nodestrike_link_leaves_total{reason="over_share"}[10m])) > 0
        labels:
          severity: warning
          action: closed
        annotations:
          summary: "{{ $labels.instance }} has closed players whose room or address took more than its share."
          runbook: docs/runbook.md#nodestrikeovershare

      # A server that has yet to get its first certificate reports 0, and so fires too.
      - alert: NodeStrikeCertificateExpiring
        expr: nodestrike_web_certificate_expiry_timestamp_seconds - time() < 7 * 24 * 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} has no certificate for browsers that is good for another week."
          runbook: docs/runbook.md#nodestrikecertificateexpiring

      # Only a server in a fleet has the metrics of the rules from here on.
      - alert: NodeStrikeDirectoryUnreachable
        expr: nodestrike_directory_up == 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot reach the fleet's directory, and opens no room."
          runbook: docs/runbook.md#nodestrikedirectoryunreachable

      - alert: NodeStrikeDirectorySlow
        expr: histogram_quantile(0.99, rate(nodestrike_directory_round_trip_seconds_bucket[2m])) > 0.1
        for: 3m
        labels:
          severity: warning
        annotations:
          summary: "1% of the directory's answers to {{ $labels.instance }} take over {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#nodestrikedirectoryslow

      - alert: NodeStrikeNamesLost
        expr: increase(nodestrike_directory_names_lost_total[10m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "While {{ $labels.instance }} was cut off, another server claimed the name of one of its rooms."
          runbook: docs/runbook.md#nodestrikenameslost
