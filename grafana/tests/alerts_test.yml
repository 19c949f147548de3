# For `promtool test rules`. Samples are a minute apart, the longest interval that the rules allow.
# In each test, only the instances that are expected may fire: the others come close, or only briefly.
rule_files: [../alerts.yml]
evaluation_interval: 1m

tests:
  - name: a server that stops answering is down, under any job name and for any time
    interval: 1m
    input_series:
      - { series: 'up{job="pods", instance="dies"}', values: 1x4 0x1600 }
      - { series: 'nodestrike_info{job="pods", instance="dies", io="uring"}', values: 1x4 stale }
      - { series: 'up{job="pods", instance="blinks"}', values: 1x4 0 1x1600 }
      - { series: 'nodestrike_info{job="pods", instance="blinks", io="uring"}', values: 1x1605 }
      - { series: 'up{job="pods", instance="retired"}', values: 1x4 stale }
      - { series: 'nodestrike_info{job="pods", instance="retired", io="uring"}', values: 1x4 stale }
      - { series: 'up{job="pods", instance="database"}', values: 1x4 0x1600 }
      - { series: 'up{job="nodestrike-load", instance="bots"}', values: 1x4 0x1600 }
    alert_rule_test:
      - { alertname: NodeStrikeDown, eval_time: 5m, exp_alerts: [] }
      - alertname: NodeStrikeDown
        eval_time: 6m
        exp_alerts: &dies
          - exp_labels: { job: pods, instance: dies, severity: critical }
            exp_annotations:
              summary: dies does not answer Prometheus.
              runbook: docs/runbook.md#nodestrikedown
      - { alertname: NodeStrikeDown, eval_time: 26h, exp_alerts: *dies }

  - name: in the job with our name, a server that never answered is down
    interval: 1m
    input_series:
      - { series: 'up{job="nodestrike", instance="unborn"}', values: 0x5 }
    alert_rule_test:
      - alertname: NodeStrikeDown
        eval_time: 1m
        exp_alerts:
          - exp_labels: { job: nodestrike, instance: unborn, severity: critical }
            exp_annotations:
              summary: unborn does not answer Prometheus.
              runbook: docs/runbook.md#nodestrikedown

  - name: one slow shard counts, against its own server's rate, and a restart does not
    interval: 1m
    input_series:
      - { series: 'nodestrike_ticks_total{instance="slow", shard="0"}', values: 0+3600x10 }
      - { series: 'nodestrike_ticks_total{instance="slow", shard="1"}', values: 0+3060x10 }
      - { series: 'nodestrike_tick_hertz{instance="slow"}', values: 60x10 }
      - { series: 'nodestrike_ticks_total{instance="nearly", shard="0"}', values: 0+1140x10 }
      - { series: 'nodestrike_tick_hertz{instance="nearly"}', values: 20x10 }
      - { series: 'nodestrike_ticks_total{instance="restarts", shard="0"}', values: 0+1200x6 100+1200x3 }
      - { series: 'nodestrike_tick_hertz{instance="restarts"}', values: 20x10 }
    alert_rule_test:
      - { alertname: NodeStrikeTicksSlow, eval_time: 3m, exp_alerts: [] }
      - alertname: NodeStrikeTicksSlow
        eval_time: 8m
        exp_alerts:
          - exp_labels: { instance: slow, severity: critical }
            exp_annotations:
              summary: A shard of slow runs only 85% of its ticks.
              runbook: docs/runbook.md#nodestriketicksslow

  - name: lateness is judged against the tick, and an idle server has none
    interval: 1m
    input_series:
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="late", shard="0", le="0.01"}', values: 0+980x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="late", shard="0", le="0.05"}', values: 0+1000x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="late", shard="0", le="+Inf"}', values: 0+1000x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="late", shard="1", le="0.01"}', values: 0x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="late", shard="1", le="+Inf"}', values: 0x9 }
      - { series: 'nodestrike_tick_hertz{instance="late"}', values: 20x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="5hz", shard="0", le="0.01"}', values: 0+980x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="5hz", shard="0", le="0.05"}', values: 0+1000x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="5hz", shard="0", le="+Inf"}', values: 0+1000x9 }
      - { series: 'nodestrike_tick_hertz{instance="5hz"}', values: 5x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="idle", shard="0", le="0.01"}', values: 0x9 }
      - { series: 'nodestrike_tick_lateness_seconds_bucket{instance="idle", shard="0", le="+Inf"}', values: 0x9 }
      - { series: 'nodestrike_tick_hertz{instance="idle"}', values: 20x9 }
    alert_rule_test:
      - { alertname: NodeStrikeTicksLate, eval_time: 3m, exp_alerts: [] }
      - alertname: NodeStrikeTicksLate
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: late, severity: warning }
            exp_annotations:
              summary: On a shard of late, 1% of ticks are over 30ms late.
              runbook: docs/runbook.md#nodestriketickslate

  - name: only the kernel's drops count, and only when they last
    interval: 1m
    input_series:
      - series: nodestrike_packets_dropped_total{instance="drops", shard="0", reason="receive_buffer_full"}
        values: 0+45x9
      - series: nodestrike_packets_dropped_total{instance="drops", shard="1", reason="receive_buffer_full"}
        values: 0+45x9
      - series: nodestrike_packets_dropped_total{instance="scanned", shard="0", reason="unknown_type"}
        values: 0+60000x9
      - series: nodestrike_packets_dropped_total{instance="trickle", shard="0", reason="send_failed"}
        values: 0+50x9
      - series: nodestrike_packets_dropped_total{instance="burst", shard="0", reason="send_buffer_full"}
        values: 0x4 90000x4
    alert_rule_test:
      - { alertname: NodeStrikeKernelDrops, eval_time: 3m, exp_alerts: [] }
      - alertname: NodeStrikeKernelDrops
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: drops, reason: receive_buffer_full, severity: warning }
            exp_annotations:
              summary: drops loses 1.5 datagrams a second to receive_buffer_full.
              runbook: docs/runbook.md#nodestrikekerneldrops

  - name: one protocol fills its seats and one shard fills a server, unless it is draining
    interval: 1m
    input_series:
      - { series: 'nodestrike_clients{instance="full", shard="0"}', values: 50x9 }
      - { series: 'nodestrike_clients{instance="full", shard="1"}', values: 45x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="full", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="full", shard="1"}', values: 0x9 }
      - { series: 'nodestrike_link_clients{instance="full", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_link_clients{instance="full", shard="1"}', values: 0x9 }
      - { series: 'nodestrike_max_clients{instance="full"}', values: 100x9 }
      - { series: 'nodestrike_draining{instance="full"}', values: 0x9 }
      - { series: 'nodestrike_clients{instance="flooded", shard="0"}', values: 100x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="flooded", shard="0"}', values: 10x9 }
      - { series: 'nodestrike_link_clients{instance="flooded", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_max_clients{instance="flooded"}', values: 100x9 }
      - { series: 'nodestrike_clients{instance="link", shard="0"}', values: 93x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="link", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_link_clients{instance="link", shard="0"}', values: 92x9 }
      - { series: 'nodestrike_max_clients{instance="link"}', values: 100x9 }
      - { series: 'nodestrike_clients{instance="both", shard="0"}', values: 160x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="both", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_link_clients{instance="both", shard="0"}', values: 80x9 }
      - { series: 'nodestrike_max_clients{instance="both"}', values: 100x9 }
      - { series: 'nodestrike_shard_busy_seconds_total{instance="busy", shard="0"}', values: 0+51x9 }
      - { series: 'nodestrike_shard_busy_seconds_total{instance="busy", shard="1"}', values: 0+6x9 }
      - { series: 'nodestrike_shard_busy_seconds_total{instance="even", shard="0"}', values: 0+45x9 }
      - { series: 'nodestrike_shard_busy_seconds_total{instance="even", shard="1"}', values: 0+45x9 }
      - { series: 'nodestrike_clients{instance="draining", shard="0"}', values: 100x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="draining", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_link_clients{instance="draining", shard="0"}', values: 0x9 }
      - { series: 'nodestrike_max_clients{instance="draining"}', values: 100x9 }
      - { series: 'nodestrike_shard_busy_seconds_total{instance="draining", shard="0"}', values: 0+60x9 }
      - { series: 'nodestrike_draining{instance="draining"}', values: 1x9 }
    alert_rule_test:
      - { alertname: NodeStrikeNearCapacity, eval_time: 4m, exp_alerts: [] }
      - alertname: NodeStrikeNearCapacity
        eval_time: 8m
        exp_alerts:
          - exp_labels: { instance: full, resource: seats, severity: warning }
            exp_annotations:
              summary: 95% of the seats on full are taken.
              runbook: docs/runbook.md#nodestrikenearcapacity
          - exp_labels: { instance: link, resource: seats, severity: warning }
            exp_annotations:
              summary: 92% of the seats on link are taken.
              runbook: docs/runbook.md#nodestrikenearcapacity
          - exp_labels: { instance: busy, resource: cpu, severity: warning }
            exp_annotations:
              summary: A shard of busy is busy 85% of the time.
              runbook: docs/runbook.md#nodestrikenearcapacity

  - name: mmsg is the fallback
    interval: 1m
    input_series:
      - { series: 'nodestrike_info{instance="old", io="mmsg"}', values: 1x9 }
      - { series: 'nodestrike_info{instance="new", io="uring"}', values: 1x9 }
    alert_rule_test:
      - { alertname: NodeStrikeOnFallback, eval_time: 4m, exp_alerts: [] }
      - alertname: NodeStrikeOnFallback
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: old, io: mmsg, severity: info }
            exp_annotations:
              summary: old runs on recvmmsg and sendmmsg, not on io_uring.
              runbook: docs/runbook.md#nodestrikeonfallback

  - name: a flood is unconfirmed or refused for minutes, unlike a launch or a drain
    interval: 1m
    input_series:
      - { series: 'nodestrike_unconfirmed_clients{instance="large", shard="0"}', values: 130x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="large", shard="1"}', values: 130x9 }
      - { series: 'nodestrike_unconfirmed_clients{instance="small", shard="0"}', values: 16x9 }
      - series: nodestrike_packets_dropped_total{instance="small", shard="0", reason="server_full"}
        values: 0+12600x9
      - { series: 'nodestrike_unconfirmed_clients{instance="launch", shard="0"}', values: 0x4 9000 9000 240x2 }
      - series: nodestrike_packets_dropped_total{instance="popular", shard="0", reason="server_full"}
        values: 0+11400x9
      - series: nodestrike_packets_dropped_total{instance="draining", shard="0", reason="draining"}
        values: 0+60000x9
      - { series: 'nodestrike_link_refusals_total{instance="link", reason="full"}', values: 0+12600x9 }
      - { series: 'nodestrike_link_refusals_total{instance="capped", reason="rate_limited"}', values: 0+60000x9 }
    alert_rule_test:
      - { alertname: NodeStrikeJoinFlood, eval_time: 2m, exp_alerts: [] }
      - alertname: NodeStrikeJoinFlood
        eval_time: 8m
        exp_alerts:
          - exp_labels: { instance: large, severity: warning }
            exp_annotations:
              summary: large gets far more JOINs than become players.
              runbook: docs/runbook.md#nodestrikejoinflood
          - exp_labels: { instance: small, severity: warning }
            exp_annotations:
              summary: small gets far more JOINs than become players.
              runbook: docs/runbook.md#nodestrikejoinflood
          - exp_labels: { instance: link, severity: warning }
            exp_annotations:
              summary: link gets far more JOINs than become players.
              runbook: docs/runbook.md#nodestrikejoinflood

  - name: one panic fires for ten minutes, and an old one or a restart does not
    interval: 1m
    input_series:
      - { series: 'nodestrike_link_room_panics_total{instance="buggy", shard="0"}', values: 0x19 }
      - { series: 'nodestrike_link_room_panics_total{instance="buggy", shard="1"}', values: 0x2 1x16 }
      - { series: 'nodestrike_link_room_panics_total{instance="mended", shard="0"}', values: 7x2 0x16 }
    alert_rule_test:
      - { alertname: NodeStrikeRoomPanics, eval_time: 2m, exp_alerts: [] }
      - alertname: NodeStrikeRoomPanics
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: buggy, severity: warning }
            exp_annotations:
              summary: A room's code has panicked on buggy, and its players were disconnected.
              runbook: docs/runbook.md#nodestrikeroompanics
      - { alertname: NodeStrikeRoomPanics, eval_time: 14m, exp_alerts: [] }

  - name: reaching the relay's cap once fires for ten minutes, and other refused messages do not
    interval: 1m
    input_series:
      - { series: 'nodestrike_link_relay_throttles_total{instance="capped", shard="0"}', values: 0x19 }
      - { series: 'nodestrike_link_relay_throttles_total{instance="capped", shard="1"}', values: 0x2 1x16 }
      - { series: 'nodestrike_link_relay_throttles_total{instance="raised", shard="0"}', values: 7x2 0x16 }
      - { series: 'nodestrike_link_messages_refused_total{instance="misused", shard="0"}', values: 0+600x19 }
    alert_rule_test:
      - { alertname: NodeStrikeRelayCapped, eval_time: 2m, exp_alerts: [] }
      - alertname: NodeStrikeRelayCapped
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: capped, severity: warning }
            exp_annotations:
              summary: A sender on capped has reached the relay's cap, and its messages were dropped or delayed.
              runbook: docs/runbook.md#nodestrikerelaycapped
      - { alertname: NodeStrikeRelayCapped, eval_time: 14m, exp_alerts: [] }

  - name: throttles and refusals for a share must last, while one close is enough
    interval: 1m
    input_series:
      - { series: 'nodestrike_link_room_throttles_total{instance="slows", shard="0"}', values: 0x19 }
      - { series: 'nodestrike_link_room_throttles_total{instance="slows", shard="1"}', values: 0+5x9 45x9 }
      - { series: 'nodestrike_link_room_throttles_total{instance="hiccup", shard="0"}', values: 0x4 900x14 }
      - { series: 'nodestrike_link_refusals_total{instance="refuses", reason="over_share"}', values: 0+5x9 45x9 }
      - { series: 'nodestrike_link_refusals_total{instance="rush", reason="over_share"}', values: 0x4 900x14 }
      - { series: 'nodestrike_link_refusals_total{instance="popular", reason="full"}', values: 0+600x19 }
      - { series: 'nodestrike_link_leaves_total{instance="closes", reason="over_share"}', values: 0x4 1x14 }
      - { series: 'nodestrike_link_leaves_total{instance="popular", reason="left"}', values: 0+600x19 }
    alert_rule_test:
      - { alertname: NodeStrikeOverShare, eval_time: 3m, exp_alerts: [] }
      - alertname: NodeStrikeOverShare
        eval_time: 6m
        exp_alerts:
          - exp_labels: { instance: slows, action: throttled, severity: warning }
            exp_annotations:
              summary: slows keeps slowing a room that takes more than its share of time.
              runbook: docs/runbook.md#nodestrikeovershare
          - exp_labels: { instance: refuses, action: refused, severity: warning }
            exp_annotations:
              summary: refuses keeps refusing a room or an address that has its share already.
              runbook: docs/runbook.md#nodestrikeovershare
          - exp_labels: { instance: closes, action: closed, severity: warning }
            exp_annotations:
              summary: closes has closed players whose room or address took more than its share.
              runbook: docs/runbook.md#nodestrikeovershare
      - { alertname: NodeStrikeOverShare, eval_time: 16m, exp_alerts: [] }

  - name: a server must stay cut off, so a restart of the directory fires nothing
    interval: 30s
    input_series:
      - { series: 'nodestrike_directory_up{instance="stranded"}', values: 1x3 0x5 1x5 }
      - { series: 'nodestrike_directory_up{instance="blip"}', values: 1x4 0 1x9 }
    alert_rule_test:
      - { alertname: NodeStrikeDirectoryUnreachable, eval_time: 2m, exp_alerts: [] }
      - alertname: NodeStrikeDirectoryUnreachable
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: stranded, severity: critical }
            exp_annotations:
              summary: stranded cannot reach the fleet's directory, and opens no room.
              runbook: docs/runbook.md#nodestrikedirectoryunreachable
      - { alertname: NodeStrikeDirectoryUnreachable, eval_time: 6m, exp_alerts: [] }

  - name: the directory must stay slow, and one that never answers is not slow
    interval: 1m
    input_series:
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="far", le="0.1"}', values: 0+90x9 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="far", le="0.2"}', values: 0+100x9 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="far", le="+Inf"}', values: 0+100x9 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="hiccup", le="0.1"}', values: 0+100x9 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="hiccup", le="0.2"}', values: 0+100x3 450+100x5 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="hiccup", le="+Inf"}', values: 0+100x3 450+100x5 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="stranded", le="0.2"}', values: 7x9 }
      - { series: 'nodestrike_directory_round_trip_seconds_bucket{instance="stranded", le="+Inf"}', values: 7x9 }
    alert_rule_test:
      - { alertname: NodeStrikeDirectorySlow, eval_time: 3m, exp_alerts: [] }
      - alertname: NodeStrikeDirectorySlow
        eval_time: 5m
        exp_alerts:
          - exp_labels: { instance: far, severity: warning }
            exp_annotations:
              summary: 1% of the directory's answers to far take over 190ms.
              runbook: docs/runbook.md#nodestrikedirectoryslow

  - name: one lost name fires for ten minutes, and a restart does not
    interval: 1m
    input_series:
      - { series: 'nodestrike_directory_names_lost_total{instance="island"}', values: 0x2 1x16 }
      - { series: 'nodestrike_directory_names_lost_total{instance="restarted"}', values: 7x2 0x16 }
    alert_rule_test:
      - { alertname: NodeStrikeNamesLost, eval_time: 2m, exp_alerts: [] }
      - alertname: NodeStrikeNamesLost
        eval_time: 3m
        exp_alerts:
          - exp_labels: { instance: island, severity: warning }
            exp_annotations:
              summary: While island was cut off, another server claimed the name of one of its rooms.
              runbook: docs/runbook.md#nodestrikenameslost
      - { alertname: NodeStrikeNamesLost, eval_time: 14m, exp_alerts: [] }

  - name: clients that are sent on are no flood, and nobody's share
    interval: 1m
    input_series:
      - { series: 'nodestrike_link_refusals_total{instance="front", reason="sent_on"}', values: 0+60000x9 }
    alert_rule_test:
      - { alertname: NodeStrikeJoinFlood, eval_time: 8m, exp_alerts: [] }
      - { alertname: NodeStrikeOverShare, eval_time: 8m, exp_alerts: [] }

  - name: a certificate with under a week left fires, and so does having none, but not while the first is fetched
    interval: 1m
    input_series:
      - { series: 'nodestrike_web_certificate_expiry_timestamp_seconds{instance="stale"}', values: 600000x20 }
      - { series: 'nodestrike_web_certificate_expiry_timestamp_seconds{instance="bare"}', values: 0x20 }
      - { series: 'nodestrike_web_certificate_expiry_timestamp_seconds{instance="new"}', values: 0x6 610000x14 }
    alert_rule_test:
      - { alertname: NodeStrikeCertificateExpiring, eval_time: 14m, exp_alerts: [] }
      - alertname: NodeStrikeCertificateExpiring
        eval_time: 16m
        exp_alerts:
          - exp_labels: { instance: stale, severity: warning }
            exp_annotations:
              summary: stale has no certificate for browsers that is good for another week.
              runbook: docs/runbook.md#nodestrikecertificateexpiring
          - exp_labels: { instance: bare, severity: warning }
            exp_annotations:
              summary: bare has no certificate for browsers that is good for another week.
              runbook: docs/runbook.md#nodestrikecertificateexpiring
