"""Pre-deploy batches: their history, and one batch case by case."""

from evalstream.grafana import parts
from evalstream.grafana.parts import DOLLARS, PERCENT, RATES, Json, Site, chosen, column, linked, panel, sql

_RESOURCE = "concat(resource_type, '/', resource_id)"
_BATCHES = f"${{database}}.batches WHERE {_RESOURCE} = {chosen('resource')}"
_IN_RANGE = f"{_BATCHES} AND created_at >= $__fromTime AND created_at < $__toTime"
_OF_BATCH = f"eval_batch_id = {chosen('batch')}"
_RESULTS = f"""${{database}}.scenario_runs ARRAY JOIN check_ids AS check_id, verdicts AS answer, reasons AS reason
    WHERE {_OF_BATCH}"""
_RATE = parts.pass_rate("passed", "passed + failed + suspect")
_VERDICTS = "passed AS PASS, failed AS FAIL, suspect AS SUSPECT, infra AS INFRA"
_RATED = "PASS over all the runs that are not INFRA, with its 95% Wilson interval. SUSPECT does not pass."
_COST = column("Cost", **DOLLARS)


def _counted(verdict: str) -> str:
    return ", ".join(
        f"countIf({verdict} = '{name}') AS {name}" for name in ("PASS", "FAIL", "SUSPECT", "INFRA")
    )


def batches(site: Site) -> Json:
    variables = [
        parts.choice("resource", f"SELECT DISTINCT {_RESOURCE} FROM ${{database}}.batches ORDER BY 1"),
        parts.choice(
            "batch",
            f"""SELECT eval_batch_id, concat(toString(toDateTime(created_at, 'UTC')), ' ', name, ' ', version_id)
            FROM {_BATCHES} ORDER BY created_at DESC LIMIT 200""",
        ),
    ]
    one = f"${{database}}.batches WHERE {_OF_BATCH}"
    panels = [
        panel(
            "timeseries",
            "Pass rate of completed batches",
            sql(
                f"""SELECT created_at AS time, if(test_set_id = '', '(picked cases)', test_set_id) AS test_set,
                    pass_rate FROM {_IN_RANGE} AND status = 'completed' ORDER BY time""",
                True,
            ),
            width=24,
            about=_RATED,
            displayName="${__field.labels.test_set}",
            custom={"showPoints": "always", "spanNulls": True},
            max=1,
            **PERCENT,
        ),
        panel(
            "table",
            "Batches",
            sql(
                f"""SELECT created_at AS Time, eval_batch_id AS Batch, name AS Name, test_set_id AS `Test set`,
                    version_id AS Version, if(for_gate, 'yes', '') AS Gate, status AS Status, {_RATE},
                    {_VERDICTS}, length(flaky_cases) AS Flaky, cost_usd AS Cost
                FROM {_IN_RANGE} ORDER BY Time DESC LIMIT 200"""
            ),
            width=24,
            columns=[linked("Batch", "batches"), _COST, *RATES],
        ),
        panel(
            "stat",
            "Chosen batch: pass rate",
            sql(f"SELECT {_RATE} FROM {one}"),
            width=9,
            about=_RATED,
            **PERCENT,
        ),
        panel(
            "stat",
            "Chosen batch: runs",
            sql(f"SELECT total_runs AS Runs, {_VERDICTS}, cost_usd AS Cost FROM {one}"),
            width=15,
            columns=[_COST],
        ),
        panel(
            "table",
            "By case",
            sql(
                f"""SELECT test_case_id AS `Case`, {_counted("verdict")},
                    if(PASS > 0 AND FAIL > 0, 'yes', '') AS Flaky
                FROM ${{database}}.scenario_runs WHERE {_OF_BATCH} GROUP BY 1 ORDER BY FAIL DESC, 1"""
            ),
        ),
        panel(
            "table",
            "By check",
            sql(
                f"SELECT check_id AS Check, {_counted('answer')} FROM {_RESULTS} GROUP BY 1 ORDER BY FAIL DESC, 1"
            ),
        ),
        panel(
            "table",
            "Results that did not pass",
            sql(
                f"""SELECT eval_run_id AS Run, test_case_id AS `Case`, check_id AS Check, answer AS Verdict,
                    reason AS Reason
                FROM {_RESULTS} AND answer NOT IN ('PASS', '') ORDER BY Verdict, `Case`, Run LIMIT 500"""
            ),
            width=24,
            columns=[linked("Run", "runs")],
        ),
    ]
    return parts.dashboard(site, "batches", "Pre-deploy batches", "30d", variables, panels)
