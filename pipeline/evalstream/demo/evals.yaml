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
