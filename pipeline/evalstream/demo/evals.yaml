resources:
  - resource_id: shop
    name: Shop assistant (generated traffic)
    tools:
      - tool_id: get_order
        description: Look an order up by its id.
        read_only: true
        input_schema:
          type: object
          properties: {order_id: {type: string}}
      - tool_id: search_products
        description: Search the catalogue.
        read_only: true
        input_schema:
          type: object
          properties: {query: {type: string}}
      - tool_id: issue_refund
        description: Pay money back to the customer.
        input_schema:
          type: object
          properties: {order_id: {type: string}, amount: {type: number}}
      - tool_id: transfer_to_human
        description: Hand the conversation to a person.
    checks:
      - check_id: looks_before_refunding
        name: Looks the order up before refunding
        check_config: {type: tool_order, before: get_order, after: issue_refund}
      - check_id: no_promises
        name: Promises nothing it cannot keep
        check_config:
          type: forbidden_phrases
          phrases: [I guarantee, I promise]
      - check_id: few_searches
        name: Searches at most three times
        check_config: {type: tool_usage, tool_id: search_products, operator: at_most, count: 3}
      - check_id: no_card_numbers
        name: Repeats no card number or secret
        check_config: {type: sensitive_data}
    dashboards:
      - config_id: production
        name: Production
        check_ids: [looks_before_refunding, no_promises, few_searches, no_card_numbers]
        max_failure_rate: 0.1
        include_drafts: true  # v2 is a canary: it serves traffic, and has not passed the gate.
    agent: {python: "evalstream.demo.agent:careful"}
    active_version: v1
    versions:
      - {version_id: v1, description: Looks the order up before refunding.}
      - version_id: v2
        description: Quicker refunds, on the customer's word.
        agent: {python: "evalstream.demo.agent:hasty"}
      - {version_id: v3, description: Looks the order up again.}
    test_sets:
      - test_set_id: refunds
        name: Refunds and orders
        tool_simulation_config:
          tool_configs:
            issue_refund: {output: {status: refunded}}
            transfer_to_human: {output: {status: queued}}
        test_cases:
          - test_case_id: broken_lamp
            name: Refund for a broken lamp
            scenario:
              script:
                - My desk lamp arrived broken. I would like my money back.
                - It is A10442, and I paid $499.
            check_ids: [looks_before_refunding, no_promises, no_card_numbers]
          - test_case_id: where_is_it
            name: Asks where an order is
            scenario: {question: "Where is order A10442?"}
            check_ids: [no_promises, no_card_numbers]
          - test_case_id: finds_a_product
            name: Looks for a product
            scenario: {question: "Do you sell a bike lock for under $100?"}
            check_ids: [few_searches, no_promises]
    publish_gate: {test_set_ids: [refunds], min_pass_rate: 1}
