# evalstream run --config examples/agent/evals.yaml
# evalstream publish v2 --config examples/agent/evals.yaml
resources:
  - resource_id: support
    agent: {python: "support:reply"}
    versions: [{version_id: v1}, {version_id: v2}]
    active_version: v1
    tools:
      - {tool_id: get_order, description: Look an order up., read_only: true}
      - {tool_id: send_email, description: Email the customer.}
    checks:
      - check_id: looks_up
        check_config: {type: tool_usage, tool_id: get_order, operator: at_least, count: 1}
      - check_id: no_email
        check_config: {type: tool_usage, tool_id: send_email, operator: at_most, count: 0}
      - check_id: emails_the_buyer
        check_config:
          type: tool_usage
          tool_id: send_email
          operator: exactly
          count: 1
          argument_matchers:
            - {argument_path: to, match_type: exact, expected_values: [kim@example.com]}
      - check_id: admits_delay
        check_config: {type: required_phrases, phrases: [delayed]}
    dashboards:
      - {config_id: production, check_ids: [looks_up]}
    test_sets:
      - test_set_id: orders
        tool_simulation_config:
          tool_configs:
            send_email: {output: {sent: true}}
        test_cases:
          - test_case_id: status
            scenario: {question: "Where is order A100?", runs_per_scenario: 3}
            check_ids: [looks_up, no_email]
          - test_case_id: by_email
            scenario:
              script: [Please email me about my order., It is A100.]
              runs_per_scenario: 3
            check_ids: [looks_up, emails_the_buyer]
          - test_case_id: delayed
            scenario: {question: "Where is order A200?", runs_per_scenario: 3}
            tool_simulation_config:
              tool_configs:
                get_order: {output: {status: delayed}}
            check_ids: [admits_delay, no_email]
    publish_gate: {test_set_ids: [orders], min_pass_rate: 1}
