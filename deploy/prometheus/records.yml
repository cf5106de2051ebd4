# What the alerts in alerts.yml are made of. A `window` label lets each formula be written once.
#
# increase() misses whatever was counted before a series' first scrape: a new worker's backlog, or the first
# events of a new dashboard. So a series that was created inside the window counts with its whole value.
groups:
  - name: evalstream-day
    interval: 2m
    rules:
      - record: evalstream:results:increase
        labels: {window: 1d}
        expr: |
          sum by (resource_type, resource_id, dashboard, check, verdict) (
            (evalstream_results_total and evalstream_results_created > time() - 86400)
              > increase(evalstream_results_total[1d]) or increase(evalstream_results_total[1d]))
      - record: evalstream:events:increase
        labels: {window: 1d}
        expr: |
          sum by (resource_type, resource_id, dashboard, outcome) (
            (evalstream_events_total and evalstream_events_created > time() - 86400)
              > increase(evalstream_events_total[1d]) or increase(evalstream_events_total[1d]))

  - name: evalstream-records
    rules:
      # The address last heard from, so that an alert has its links while the server is down.
      - record: evalstream:server:info
        expr: topk(1, max by (url) (evalstream_server_info)) or on () evalstream:server:info

      - record: evalstream:results:increase
        labels: {window: 15m}
        expr: |
          sum by (resource_type, resource_id, dashboard, check, verdict) (
            (evalstream_results_total and evalstream_results_created > time() - 900)
              > increase(evalstream_results_total[15m]) or increase(evalstream_results_total[15m]))
      - record: evalstream:results:increase
        labels: {window: 1h}
        expr: |
          sum by (resource_type, resource_id, dashboard, check, verdict) (
            (evalstream_results_total and evalstream_results_created > time() - 3600)
              > increase(evalstream_results_total[1h]) or increase(evalstream_results_total[1h]))
      - record: evalstream:events:increase
        labels: {window: 15m}
        expr: |
          sum by (resource_type, resource_id, dashboard, outcome) (
            (evalstream_events_total and evalstream_events_created > time() - 900)
              > increase(evalstream_events_total[15m]) or increase(evalstream_events_total[15m]))

      # Every dashboard of a resource counts each of its events.
      - record: evalstream:traffic:increase15m
        expr: |
          max by (resource_type, resource_id) (
            sum without (outcome) (evalstream:events:increase{window="15m", resource_id!=""}))

      # SUSPECT and INFRA are in neither count, so a judge outage moves no rate.
      - record: evalstream:check:failed
        expr: sum without (verdict) (evalstream:results:increase{verdict="FAIL"})
      - record: evalstream:check:rated
        expr: sum without (verdict) (evalstream:results:increase{verdict=~"PASS|FAIL"}) > 0
      - record: evalstream:check:failure_rate
        expr: evalstream:check:failed / evalstream:check:rated

      # The 95% Wilson interval of that rate.
      - record: evalstream:check:failure_rate_spread
        expr: 1.96 * sqrt(evalstream:check:failed * (1 - evalstream:check:failure_rate) + 0.9604)
      - record: evalstream:check:failure_rate_low
        expr: (evalstream:check:failed + 1.9208 - evalstream:check:failure_rate_spread) / (evalstream:check:rated + 3.8416)
      - record: evalstream:check:failure_rate_high
        expr: (evalstream:check:failed + 1.9208 + evalstream:check:failure_rate_spread) / (evalstream:check:rated + 3.8416)

      # The dashboard's `max_failure_rate`, or else the default, which is the number at the end.
      - record: evalstream:dashboard:max_failure_rate
        expr: |
          max by (resource_type, resource_id, dashboard) (evalstream_max_failure_rate)
            or max by (resource_type, resource_id, dashboard) (evalstream_runs_total) * 0 + 0.2

      # The failure rates that are surely over the limit. It takes five failures, unless the limit is none at all.
      - record: evalstream:check:over_limit
        expr: |
          evalstream:check:failure_rate and (
            evalstream:check:failure_rate_low
              > on (resource_type, resource_id, dashboard) group_left evalstream:dashboard:max_failure_rate
              and evalstream:check:failed >= 5
            or evalstream:check:failed > 0
              and on (resource_type, resource_id, dashboard) evalstream:dashboard:max_failure_rate == 0)

      # During a rebalance two workers may report one partition.
      - record: evalstream:consumer_lag:sum
        expr: sum by (stage) (max by (stage, partition) (evalstream_consumer_lag))
