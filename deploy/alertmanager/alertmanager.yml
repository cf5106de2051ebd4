# Sends every alert to Slack. For another receiver, see docs/alerts.md.
route:
  receiver: slack
  group_by: [alertname, resource_type, resource_id]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 12h
  routes:
    - matchers: [severity = critical]
      repeat_interval: 2h

receivers:
  - name: slack
    slack_configs:
      # Holds the address of an incoming webhook, which also fixes the channel.
      - api_url_file: /run/secrets/slack_webhook_url
        send_resolved: true
        title: "{{ if eq .Status `resolved` }}Resolved: {{ end }}{{ .CommonLabels.alertname }}"
        title_link: "{{ (index .Alerts 0).Annotations.url }}"
        # An id may hold `<`, with which Slack starts a link or a mention.
        text: |-
          {{ range .Alerts -}}
          {{ if eq .Status `resolved` }}Resolved: {{ end -}}
          {{ .Annotations.summary | reReplaceAll `&` `&amp;` | reReplaceAll `<` `&lt;` }}
          <{{ .Annotations.url }}|Open in evalstream> · <{{ .Annotations.runbook_url }}|Runbook>
          {{ end }}

# One cause, one message.
inhibit_rules:
  - source_matchers: [alertname = EvalstreamFailureRateHigh]
    target_matchers: ['alertname =~ "EvalstreamFailureRate(HighForADay|Rose)"']
    equal: [resource_type, resource_id, dashboard, check]
  - source_matchers: [alertname = EvalstreamBudgetSpent]
    target_matchers: [alertname = EvalstreamInfraHigh]
    equal: [resource_type, resource_id]
  - source_matchers: ['alertname =~ "Evalstream(StoreFailing|WorkerDown)"']
    target_matchers: ['alertname =~ "Evalstream(LagGrowing|RunsWaiting|TrafficStopped)"']
