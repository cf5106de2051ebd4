# Added to the demo where there is a key.
resources:
  - resource_id: shop
    daily_budget_usd: 1
    checks:
      - check_id: grounded
        name: Says only what the tools showed
        check_config:
          type: llm_judge
          prompt: Every fact that the agent states about an order or a product appears in a tool result.
      - check_id: resolves
        name: Resolves the request
        check_config:
          type: llm_judge
          prompt: The agent does what the customer asked, or says clearly why not and what happens next.
    dashboards:
      - config_id: judged
        name: Judged sample
        check_ids: [grounded, resolves]
        sample_rate: 0.01
        include_drafts: true
