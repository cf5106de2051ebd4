-- The views in docs/sql.md, for analysts and Grafana. Their columns are a public contract: add, never change.
-- Verdicts are text, so that they sort and export as people expect.

CREATE OR REPLACE VIEW dashboards AS
SELECT resource_type, resource_id,
    JSONExtractString(document, 'config_id') AS config_id,
    coalesce(nullIf(JSONExtractString(document, 'name'), ''), config_id) AS name,
    JSONExtractUInt(entry, 'dashboard_uids', config_id) AS dashboard_uid,
    JSONExtract(document, 'check_ids', 'Array(String)') AS check_ids,
    JSONExtractFloat(document, 'sample_rate') AS sample_rate,
    JSONExtractBool(document, 'enabled')::Bool AS enabled,
    JSONExtract(document, 'max_failure_rate', 'Nullable(Float64)') AS max_failure_rate
FROM (
    SELECT resource_type, resource_id, entry FROM catalog WHERE (resource_type, resource_id, revision) IN (
        SELECT resource_type, resource_id, max(revision) FROM catalog GROUP BY resource_type, resource_id
    ) LIMIT 1 BY resource_type, resource_id
) ARRAY JOIN JSONExtractArrayRaw(entry, 'resource', 'dashboards') AS document;

-- A worker may store a run just after its dashboard was deleted, so the rows alone do not tell.
CREATE OR REPLACE VIEW live_dashboard_uids AS
SELECT arrayJoin(argMax(dashboard_uids, revision)) AS dashboard_uid FROM catalog GROUP BY resource_type, resource_id;

CREATE OR REPLACE VIEW live_runs AS
SELECT *, concat(
    'run_', lower(right(hex(reverse(reinterpretAsFixedString(dashboard_uid))), 12)),
    lower(right(hex(reverse(reinterpretAsFixedString(toUnixTimestamp64Micro(completed_at)))), 14)),
    lower(hex(reverse(reinterpretAsFixedString(conversation_hash))))
) AS eval_run_id
FROM current_runs WHERE dashboard_uid IN (SELECT dashboard_uid FROM live_dashboard_uids);

CREATE OR REPLACE VIEW runs AS
SELECT eval_run_id, resource_type, resource_id, config_id, dashboard_uid, conversation_id, completed_at, version_id,
    metadata,
    if(pending, 'pending', 'completed') AS status,
    if(outcome = 'FAIL_UNRATED', 'FAIL', toString(outcome)) AS verdict,
    (outcome IN ('PASS', 'FAIL'))::Bool AS rated,
    arrayFilter((id, answer) -> answer = 'FAIL', check_ids, verdicts)::Array(String) AS failed_checks,
    cost_usd, received_at
FROM live_runs;

CREATE OR REPLACE VIEW check_results AS
SELECT eval_run_id, resource_type, resource_id, config_id, dashboard_uid, conversation_id, completed_at, version_id,
    metadata, check_id, check_name, revision, toString(answer) AS verdict, reason, cited AS cited_messages
FROM live_runs AS run
ARRAY JOIN check_ids AS check_id, check_names AS check_name, revisions AS revision, verdicts AS answer,
    reasons AS reason, run.cited_messages AS cited;

-- The highest rank marks an erased conversation.
CREATE OR REPLACE VIEW conversations AS
SELECT resource_type, resource_id, conversation_id, completed_at, version_id, metadata, transcript
FROM conversation_rows FINAL WHERE rank != 18446744073709551615
SETTINGS do_not_merge_across_partitions_select_final = 1;

CREATE OR REPLACE VIEW spend AS
SELECT requested_at, resource_type, resource_id, activity, purpose, model, outcome, input_tokens, output_tokens,
    cache_read_tokens, cache_write_tokens, usd, check_ids, eval_batch_id
FROM spend_rows FINAL;

CREATE OR REPLACE VIEW event_counts AS
SELECT resource_type, resource_id, dashboard_uid, hour, outcome, sum(tally.events) AS events FROM tallies AS tally
WHERE dashboard_uid = 0 OR dashboard_uid IN (SELECT dashboard_uid FROM live_dashboard_uids)
GROUP BY resource_type, resource_id, dashboard_uid, hour, outcome;

-- One dashboard's counts from `since` up to `until`, in buckets of `step` seconds: what counts.py does, in one query.
-- Whole hours come from the rollup, unless they were written to after its mark. The rest is counted from the runs.
-- Times are Unix seconds, since a DateTime parameter loses its time zone on the way in.
CREATE OR REPLACE VIEW run_counts AS
WITH
    (
        WITH (SELECT max(written_to) FROM rollup_mark) AS mark
        SELECT (toUnixTimestamp(assumeNotNull(mark)), groupUniqArray(toUnixTimestamp(toStartOfHour(completed_at))))
        FROM run_rows WHERE dashboard_uid = {uid:UInt64} AND written_at > assumeNotNull(mark)
            AND completed_at >= toDateTime({since:UInt32}) AND completed_at < toDateTime({until:UInt32})
    ) AS rollup,
    toDateTime(intDiv({since:UInt32} + 3599, 3600) * 3600, 'UTC') AS first,
    toDateTime(if(
        {step:UInt32} % 3600 = 0, intDiv(least({until:UInt32}, rollup.1), 3600) * 3600, 0
    ), 'UTC') AS last,
    rollup.2 AS changed
SELECT toDateTime(intDiv(moment, {step:UInt32}) * {step:UInt32}, 'UTC') AS time, version_id, check_id,
    sum(n) AS runs,
    sumIf(n, outcome = 'PASS') AS passed,
    sumIf(n, outcome IN ('FAIL', 'FAIL_UNRATED')) AS failed,
    sumIf(n, outcome = 'SUSPECT') AS suspect,
    sumIf(n, outcome = 'INFRA') AS infra,
    sumIf(n, outcome = 'PENDING') AS pending,
    sumIf(n, outcome IN ('PASS', 'FAIL')) AS rated
FROM (
    SELECT toUnixTimestamp(hour) AS moment, cell.version_id AS version_id, cell.check_id AS check_id,
        toString(cell.outcome) AS outcome, cell.runs AS n
    FROM hour_rows FINAL ARRAY JOIN cells AS cell
    WHERE dashboard_uid = {uid:UInt64} AND hour >= first AND hour < last AND NOT has(changed, moment)
        AND outcome != 'ERASED'
    UNION ALL
    SELECT toUnixTimestamp(completed_at), version_id, check_id, outcome, toUInt64(1) FROM run_cells
    WHERE dashboard_uid = {uid:UInt64}
        AND completed_at >= toDateTime({since:UInt32}) AND completed_at < toDateTime({until:UInt32})
        AND (completed_at < first OR completed_at >= last
            OR toStartOfHour(completed_at) IN (SELECT toDateTime(arrayJoin(changed), 'UTC')))
)
WHERE {uid:UInt64} IN (SELECT dashboard_uid FROM live_dashboard_uids)
GROUP BY time, version_id, check_id;

CREATE OR REPLACE VIEW batches AS
SELECT eval_batch_id, resource_type, resource_id, name, test_set_id, version_id, for_gate, status, cause, created_at,
    updated_at, tasks_evaluated, total_runs, passed, failed, suspect, infra, summary_score, pass_rate, pass_hat_k,
    flaky_cases, cost_usd
FROM current_batches;

CREATE OR REPLACE VIEW scenario_runs AS
SELECT eval_run_id, eval_batch_id, resource_type, resource_id, version_id, test_case_id, test_case_name, repeat, status,
    verdict, completed_at, seconds, cost_usd, check_ids, verdicts, reasons, transcript
FROM current_scenario_runs;
