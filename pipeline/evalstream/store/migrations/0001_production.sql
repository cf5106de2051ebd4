-- One row a revision of a resource. The insert's token lets only one writer have each revision number.
CREATE TABLE IF NOT EXISTS catalog (
    resource_type LowCardinality(String),
    resource_id String,
    revision UInt64,
    dashboard_uids Array(UInt64),
    entry String,
    written_at DateTime('UTC') DEFAULT now()
) ENGINE = MergeTree ORDER BY (resource_type, resource_id, revision)
SETTINGS non_replicated_deduplication_window = 1000, index_granularity = 32, $DURABLE;

-- Masked transcripts. The highest rank wins, which is the first write, or the mark that erases it.
CREATE TABLE IF NOT EXISTS conversation_rows (
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    completed_at DateTime64(6, 'UTC'),
    conversation_hash UInt64,
    rank UInt64,
    conversation_id String,
    version_id LowCardinality(String),
    metadata String,
    transcript String,
    INDEX by_conversation conversation_hash TYPE bloom_filter GRANULARITY 8
) ENGINE = ReplacingMergeTree(rank) PARTITION BY toYYYYMM(completed_at)
ORDER BY (resource_type, resource_id, completed_at, conversation_hash)
SETTINGS index_granularity_bytes = 1048576, merge_max_block_size = 512, $DURABLE;

-- A run with all its results. Read it through `current_runs`: a redelivery or a judge's answer adds a row.
CREATE TABLE IF NOT EXISTS run_rows (
    dashboard_uid UInt64,
    completed_at DateTime64(6, 'UTC'),
    conversation_hash UInt64,
    rank UInt64,
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    config_id LowCardinality(String),
    conversation_id String,
    version_id LowCardinality(String),
    metadata Map(String, String),
    -- FAIL_UNRATED is a FAIL beside a result that is neither PASS nor FAIL. No single result is that, or ERASED.
    outcome Enum8('ERASED' = 0, 'PASS' = 1, 'FAIL' = 2, 'SUSPECT' = 3, 'INFRA' = 4, 'PENDING' = 5, 'FAIL_UNRATED' = 6),
    pending Bool,
    check_ids Array(LowCardinality(String)),
    check_names Array(LowCardinality(String)),
    revisions Array(UInt32),
    verdicts Array(Enum8('ERASED' = 0, 'PASS' = 1, 'FAIL' = 2, 'SUSPECT' = 3, 'INFRA' = 4, 'PENDING' = 5, 'FAIL_UNRATED' = 6)),
    reasons Array(String),
    cited_messages Array(Array(UInt32)),
    cost_usd Float64,
    received_at DateTime64(6, 'UTC'),
    written_at DateTime64(3, 'UTC') DEFAULT now64(3),
    INDEX by_write written_at TYPE minmax GRANULARITY 1,
    INDEX by_pending pending TYPE minmax GRANULARITY 1
) ENGINE = ReplacingMergeTree(rank) PARTITION BY toYYYYMM(completed_at)
ORDER BY (dashboard_uid, completed_at, conversation_hash)
SETTINGS index_granularity = 2048, $DURABLE;

-- The counts of a whole hour, recomputed from its runs. They hold every row written up to `written_to`.
CREATE TABLE IF NOT EXISTS hour_rows (
    dashboard_uid UInt64,
    hour DateTime('UTC'),
    written_to DateTime64(3, 'UTC'),
    cells Array(Tuple(version_id LowCardinality(String), check_id LowCardinality(String), outcome LowCardinality(String), runs UInt64))
) ENGINE = ReplacingMergeTree(written_to) ORDER BY (dashboard_uid, hour)
SETTINGS index_granularity = 1024, $DURABLE;

-- One row: how far `hour_rows` has come.
CREATE TABLE IF NOT EXISTS rollup_mark (
    written_to DateTime64(3, 'UTC')
) ENGINE = ReplacingMergeTree(written_to) ORDER BY tuple() SETTINGS allow_suspicious_primary_key = 1, $DURABLE;

-- What became of events. A redelivery is counted again. The uid is 0 where no dashboard was reached.
CREATE TABLE IF NOT EXISTS tallies (
    resource_type LowCardinality(String),
    resource_id String,
    dashboard_uid UInt64,
    hour DateTime('UTC'),
    outcome LowCardinality(String),
    events UInt64
) ENGINE = SummingMergeTree(events) ORDER BY (dashboard_uid, hour, resource_type, resource_id, outcome)
SETTINGS $DURABLE;

CREATE TABLE IF NOT EXISTS called_tools (
    resource_type LowCardinality(String),
    resource_id String,
    tool String
) ENGINE = ReplacingMergeTree ORDER BY (resource_type, resource_id, tool) SETTINGS $DURABLE;

-- Keyed by a digest of the event, so a redelivery is one letter.
CREATE TABLE IF NOT EXISTS dead_letters (
    dead_letter_id String,
    received_at DateTime64(6, 'UTC'),
    source String,
    cause String,
    size UInt64,
    payload String
) ENGINE = ReplacingMergeTree(received_at) ORDER BY dead_letter_id
SETTINGS index_granularity_bytes = 1048576, merge_max_block_size = 512, $DURABLE;

-- One row a model request. `request_id` makes a repeated insert harmless.
CREATE TABLE IF NOT EXISTS spend_rows (
    requested_at DateTime64(6, 'UTC'),
    request_id UInt64,
    resource_type LowCardinality(String),
    resource_id LowCardinality(String),
    activity LowCardinality(String),
    purpose LowCardinality(String),
    model LowCardinality(String),
    outcome LowCardinality(String),
    input_tokens UInt64,
    output_tokens UInt64,
    cache_read_tokens UInt64,
    cache_write_tokens UInt64,
    usd Float64,
    check_ids Array(LowCardinality(String)),
    eval_batch_id String
) ENGINE = ReplacingMergeTree PARTITION BY toYYYYMM(requested_at) ORDER BY (requested_at, request_id)
SETTINGS $DURABLE;

CREATE OR REPLACE VIEW current_runs AS
SELECT * FROM run_rows FINAL WHERE outcome != 'ERASED'
SETTINGS do_not_merge_across_partitions_select_final = 1, optimize_move_to_prewhere_if_final = 0;

-- What is counted: a row for each run as a whole, with an empty `check_id`, and one for each of its results.
-- It does not build on `current_runs`, since each level of views adds milliseconds to every dashboard.
CREATE OR REPLACE VIEW run_cells AS
SELECT dashboard_uid, completed_at, version_id, cell_check AS check_id, toString(cell_outcome) AS outcome
FROM run_rows AS run FINAL
ARRAY JOIN arrayPushFront(check_ids, '') AS cell_check, arrayPushFront(verdicts, run.outcome) AS cell_outcome
WHERE cell_outcome != 'ERASED'
SETTINGS do_not_merge_across_partitions_select_final = 1, optimize_move_to_prewhere_if_final = 0;
