# Load with records.yml, in Prometheus 2.42 or later. docs/alerts.md explains each alert.
# Links start with the address that the server reports, which also serves the runbooks.
# `and on (...) evalstream_..._total` ends an alert as soon as its check or dashboard is removed.
groups:
  - name: evalstream-agents
    rules:
      - alert: EvalstreamFailureRateHigh
        expr: max without (window) (evalstream:check:over_limit{window="15m"})
        keep_firing_for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: {{ $labels.check }} failed in {{ $value | humanizePercentage }}
            of the last 15 minutes' conversations on {{ $labels.dashboard }}
          url: &failed_runs "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/dashboard\
            ?resource_type={{ $labels.resource_type }}&resource_id={{ $labels.resource_id | urlquery }}\
            &config_id={{ $labels.dashboard | urlquery }}&failed_only=true&check_id={{ $labels.check | urlquery }}"
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/FailureRateHigh"

      # For agents too quiet to fill 15 minutes. A busy one that is well again is let off.
      - alert: EvalstreamFailureRateHighForADay
        expr: |
          max without (window) (evalstream:check:over_limit{window="1d"})
          and on (resource_type, resource_id, dashboard, check) evalstream_results_total
          unless ignoring (window) (
            evalstream:check:rated{window="1h"} >= 20
            and evalstream:check:failure_rate
              <= on (resource_type, resource_id, dashboard) group_left evalstream:dashboard:max_failure_rate)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: {{ $labels.check }} failed in {{ $value | humanizePercentage }}
            of the last day's conversations on {{ $labels.dashboard }}
          url: *failed_runs
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/FailureRateHighForADay"

      - alert: EvalstreamFailureRateRose
        expr: |
          max without (window) (
            evalstream:check:failure_rate{window="1h"}
            and evalstream:check:failed >= 5
            and evalstream:check:failure_rate_low{window="1h"}
              > ignoring (window) group_left 1.5 * evalstream:check:failure_rate_high{window="1d"} offset 1h)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: {{ $labels.check }} failed in {{ $value | humanizePercentage }}
            of the last hour's conversations on {{ $labels.dashboard }}, well above the day before
          url: *failed_runs
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/FailureRateRose"

      # A narrow filter may match nothing for hours, so it takes a day of that.
      - alert: EvalstreamNothingScored
        expr: |
          max without (window) (
            sum without (outcome) (
              evalstream:events:increase{outcome=~"unpublished|other_version|no_checks"}
              or (evalstream:events:increase{outcome="no_dashboard"}
                unless on (resource_type, resource_id) evalstream_runs_total)
              or evalstream:events:increase{outcome="filtered", window="1d"}) >= 10
            unless sum without (outcome) (evalstream:events:increase{outcome=~"scored|not_sampled"}) > 0)
          and on (resource_type, resource_id, dashboard) evalstream_events_total
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: conversations arrive, and
            {{ with $labels.dashboard }}{{ . }} scores none{{ else }}there is no dashboard to score them{{ end }}
          url: &dashboard_or_resource "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}\
            /{{ if $labels.dashboard }}dashboard{{ else }}resource{{ end }}\
            ?resource_type={{ $labels.resource_type }}&resource_id={{ $labels.resource_id | urlquery }}\
            {{ with $labels.dashboard }}&config_id={{ . | urlquery }}{{ end }}"
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/NothingScored"

      # What is usual is this time yesterday, so that nights are quiet. On the first day it is the busiest time yet.
      - alert: EvalstreamTrafficStopped
        expr: |
          evalstream:traffic:increase15m == 0
          and (avg_over_time(evalstream:traffic:increase15m[30m] offset 1d)
            or max_over_time(evalstream:traffic:increase15m[1d])) >= 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource_id }}: no conversation has arrived for 30 minutes"
          url: *dashboard_or_resource
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/TrafficStopped"

      - alert: EvalstreamDraftHasTraffic
        expr: sum by (resource_type, resource_id) (increase(evalstream_draft_events_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.resource_id }}: a version that was never published has live traffic, which is not scored"
          url: *dashboard_or_resource
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/DraftHasTraffic"

      - alert: EvalstreamInfraHigh
        expr: |
          max without (window) (
            sum without (verdict) (evalstream:results:increase{verdict="INFRA"} >= 5)
              / sum without (verdict) (evalstream:results:increase) > 0.1)
          and on (resource_type, resource_id, dashboard, check) evalstream_results_total
          unless ignoring (window, verdict) (
            evalstream:results:increase{verdict="INFRA", window="15m"} == 0
            and ignoring (verdict) evalstream:check:rated >= 5)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: {{ $labels.check }} could not be scored in {{ $value | humanizePercentage }}
            of conversations on {{ $labels.dashboard }}
          url: *dashboard_or_resource
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/InfraHigh"

      # Every process reads these gauges from the store, hence max.
      - alert: EvalstreamRunsWaiting
        expr: max by (resource_type, resource_id, dashboard) (evalstream_pending_age_seconds) > 1800
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: runs on {{ $labels.dashboard }} have waited
            {{ $value | humanizeDuration }} for the judge
          url: *dashboard_or_resource
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/RunsWaiting"

      - alert: EvalstreamBudgetSpent
        expr: |
          max by (resource_type, resource_id) (evalstream_spent_today_usd)
            >= (max by (resource_type, resource_id) (evalstream_daily_budget_usd) > 0)
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.resource_id }}: today's budget is spent (${{ $value | printf "%.2f" }}),
            and judge checks are INFRA until 00:00 UTC
          url: *dashboard_or_resource
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/BudgetSpent"

  - name: evalstream-pipeline
    rules:
      - alert: EvalstreamDeadLetters
        expr: sum(evalstream:events:increase{outcome="invalid", window="15m"}) > 0
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: Invalid events arrive, and are kept as dead letters
          url: &home "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/"
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/DeadLetters"

      - alert: EvalstreamUnknownResource
        expr: sum(evalstream:events:increase{outcome="unknown_resource", window="15m"}) > 0
        keep_firing_for: 15m
        labels: {severity: warning}
        annotations:
          summary: Events name a resource that is not in the catalog, and are not scored
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/UnknownResource"

      - alert: EvalstreamLagGrowing
        expr: evalstream:consumer_lag:sum > 1000 and deriv(evalstream:consumer_lag:sum[10m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} stage is {{ $value | printf "%.0f" }} records behind, and falling further
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/LagGrowing"

      # A state lasts until the next request, so one that nobody has tested since is no news.
      - alert: EvalstreamModelFailing
        expr: |
          max by (model, state) (
            evalstream_model_state{state!="ok"} == 1
            and on (instance, model) increase(evalstream_model_requests_total[5m]) > 0)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.model }} gives no answers: {{ $labels.state }}"
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/ModelFailing"

      - alert: EvalstreamStoreFailing
        expr: sum(increase(evalstream_store_errors_total[3m])) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Calls to ClickHouse keep failing
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/StoreFailing"

      - alert: EvalstreamWorkerDown
        expr: |
          max by (stage, instance) (evalstream_stage_up == 0)
          or (max by (stage) (evalstream_stage_needed) unless max by (stage) (evalstream_stage_up))
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.instance }}The worker at {{ . }} makes no progress in{{ else }}No worker runs{{ end }}
            the {{ $labels.stage }} stage
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/WorkerDown"

      # Service discovery forgets a process that has ended, so the server is also missed by its own metric.
      - alert: EvalstreamProcessDown
        expr: |
          max by (instance) (
            up{job=~".*evalstream.*"} == 0 or changes(process_start_time_seconds{job=~".*evalstream.*"}[15m]) >= 3)
          or on () absent(evalstream_server_info)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ with $labels.instance }}evalstream at {{ . }} cannot be scraped, or keeps restarting{{ else }}Prometheus
            finds no evalstream server{{ end }}; read its log, and Prometheus's list of targets
          url: *home
          runbook_url: "{{ range query `evalstream:server:info` }}{{ .Labels.url }}{{ end }}/runbooks/ProcessDown"
