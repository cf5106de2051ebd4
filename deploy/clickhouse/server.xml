<!-- For config.d. -->
<clickhouse>
    <timezone>UTC</timezone>
    <logger><level>warning</level><console>1</console></logger>
    <backups><allowed_path>/var/lib/clickhouse/backups/</allowed_path></backups>
    <!-- Workers ask several times a second, and these logs would grow for ever. -->
    <query_log><ttl>event_date + INTERVAL 3 DAY</ttl></query_log>
    <part_log><ttl>event_date + INTERVAL 3 DAY</ttl></part_log>
    <text_log remove="remove"/>
    <trace_log remove="remove"/>
    <metric_log remove="remove"/>
    <query_metric_log remove="remove"/>
    <asynchronous_metric_log remove="remove"/>
    <processors_profile_log remove="remove"/>
</clickhouse>
