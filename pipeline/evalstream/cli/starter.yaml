# yaml-language-server: $schema=evals.schema.json
resources:
  - resource_id: support
    # The library. A check does nothing in production until a dashboard names it.
    checks:
      - check_id: no_secrets
        name: Gives away no keys, card numbers or SSNs
        check_config: {type: sensitive_data}

      - check_id: no_excuses
        name: Makes no excuses
        check_config:
          type: forbidden_phrases
          phrases: [as an AI, I cannot help]

      # - check_id: looks_before_refunding
      #   check_config: {type: tool_order, before: get_order, after: issue_refund}

      # A judge needs ANTHROPIC_API_KEY, and costs money.
      # - check_id: resolves
      #   check_config:
      #     type: llm_judge
      #     prompt: The agent does what the user asked, or says clearly why it cannot.

    dashboards:
      - config_id: production
        name: Production
        check_ids: [no_secrets, no_excuses]
        sample_rate: 1.0  # For heavy traffic, 0.05 to 0.2.
