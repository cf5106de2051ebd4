# evalstream run --config examples/workforce/evals.yaml
resources:
  - resource_type: workforce
    resource_id: complaints
    agent: {python: "desk:handle", node_id: triage}
    nodes:
      - node_id: triage
        tools: [{tool_id: assess_risk, kind: sub_agent}]
      - node_id: tell_customer
        agent_id: writer
        tools: [{tool_id: send_email}]
      - node_id: tell_manager
        agent_id: writer
        tools: [{tool_id: send_email}]
    checks:
      - check_id: answers_customer
        check_config: {type: tool_usage, node_id: tell_customer, tool_id: send_email, operator: exactly, count: 1}
      - check_id: spares_manager
        check_config: {type: tool_usage, node_id: tell_manager, tool_id: send_email, operator: at_most, count: 0}
      - check_id: admits_failure
        check_config: {type: required_phrases, phrases: [could not reach]}
    test_sets:
      - test_set_id: routing
        tool_simulation_config:
          agent_configs:
            writer: {tool_configs: {send_email: {output: {sent: true}}}}
        test_cases:
          - test_case_id: small_complaint
            scenario: {question: The box was dented.}
            tool_simulation_config:
              node_configs:
                triage: {tool_configs: {assess_risk: {output: low}}}
            check_ids: [answers_customer, spares_manager]
          - test_case_id: manager_away
            scenario: {question: The heater caught fire.}
            tool_simulation_config:
              node_configs:
                triage: {tool_configs: {assess_risk: {output: high}}}
                tell_manager: {tool_configs: {send_email: {output: {sent: false}}}}
            check_ids: [answers_customer, admits_failure]
