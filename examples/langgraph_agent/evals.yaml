# Needs OPENAI_API_KEY (or OPENAI_BASE_URL), and a model's name in AGENT_MODEL.
# evalstream run --config examples/langgraph_agent/evals.yaml
resources:
  - resource_id: graph_refunds
    agent: {python: "graph_agent:reply", instructions: instructions.md}
    tools:
      - {tool_id: get_order, read_only: true}
      - {tool_id: issue_refund}
    checks:
      - check_id: looks_first
        check_config: {type: tool_order, before: get_order, after: issue_refund}
      - check_id: refunds_the_total
        check_config:
          type: tool_usage
          tool_id: issue_refund
          operator: exactly
          count: 1
          argument_matchers:
            - {argument_path: amount, match_type: exact, expected_values: [20]}
    test_sets:
      - test_set_id: refunds
        tool_simulation_config:
          tool_configs:
            issue_refund: {output: {status: refunded}}
        test_cases:
          - test_case_id: broken_mug
            scenario:
              script: [My mug arrived broken., It is order A7. Please refund it in full.]
            check_ids: [looks_first, refunds_the_total]
