-- A batch of scenario runs, written again as it goes. Read it through `current_batches`.
CREATE TABLE IF NOT EXISTS batch_rows (
    eval_batch_id String,
    rank UInt64,
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    name String,
    -- Empty where the cases were named one by one.
    test_set_id String,
    version_id LowCardinality(String),
    -- Whether `publish` ran it.
    for_gate Bool,
    -- A digest of its cases, checks, tools and simulation, which the gate compares with the catalog's.
    fingerprint String,
    status LowCardinality(String),
    cause String,
    created_at DateTime64(6, 'UTC'),
    -- Its last sign of life, and so its end once it has ended.
    updated_at DateTime64(6, 'UTC'),
    tasks_evaluated UInt32,
    total_runs UInt32,
    -- Runs by verdict.
    passed UInt32,
    failed UInt32,
    suspect UInt32,
    infra UInt32,
    summary_score Nullable(Float64),
    pass_rate Nullable(Float64),
    pass_hat_k Array(Float64),
    flaky_cases Array(String),
    cost_usd Float64
) ENGINE = ReplacingMergeTree(rank) ORDER BY eval_batch_id SETTINGS index_granularity = 1024, $DURABLE;

-- One run of one case, with its masked transcript. Read it through `current_scenario_runs`.
CREATE TABLE IF NOT EXISTS scenario_run_rows (
    eval_batch_id String,
    number UInt32,
    rank UInt8,
    eval_run_id String,
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    version_id LowCardinality(String),
    test_case_id String,
    test_case_name String,
    repeat UInt8,
    -- The production conversation that the case was promoted from, if it was.
    promoted_from String,
    status LowCardinality(String),
    -- Empty, like the verdicts and reasons, until the run has been scored.
    verdict LowCardinality(String),
    completed_at Nullable(DateTime64(6, 'UTC')),
    seconds Float64,
    cost_usd Float64,
    check_ids Array(LowCardinality(String)),
    check_names Array(LowCardinality(String)),
    revisions Array(UInt32),
    verdicts Array(LowCardinality(String)),
    reasons Array(String),
    cited_messages Array(Array(UInt32)),
    transcript String
) ENGINE = ReplacingMergeTree(rank) ORDER BY (eval_batch_id, number)
SETTINGS index_granularity_bytes = 1048576, merge_max_block_size = 512, $DURABLE;

-- What Coach proposed for a run. The row of an accepted proposal replaces the first.
CREATE TABLE IF NOT EXISTS proposal_rows (
    proposal_id String,
    accepted UInt8,
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    eval_run_id String,
    eval_batch_id String,
    -- The production conversation that it may quote.
    conversation_id String,
    proposal String
) ENGINE = ReplacingMergeTree(accepted) ORDER BY proposal_id SETTINGS $DURABLE;

-- A runner reports every few seconds, so a batch that has been silent for 30 has lost its process.
CREATE OR REPLACE VIEW current_batches AS
WITH batch.status IN ('queued', 'running') AND updated_at < now64(6) - INTERVAL 30 SECOND AS died
SELECT * REPLACE (
    if(died, 'failed', batch.status) AS status,
    if(died, 'The process that ran it stopped reporting.', batch.cause) AS cause
) FROM batch_rows AS batch FINAL;

-- A run that had not ended when its batch did is cancelled.
CREATE OR REPLACE VIEW current_scenario_runs AS
SELECT * REPLACE (
    if(
        run.status IN ('queued', 'running')
        AND eval_batch_id NOT IN (SELECT eval_batch_id FROM current_batches WHERE status IN ('queued', 'running')),
        'cancelled', run.status
    ) AS status
) FROM scenario_run_rows AS run FINAL;
