<!-- For users.d: a user for people and Grafana, who can read evalstream's database and nothing else. -->
<clickhouse>
    <profiles>
        <analyst>
            <!-- A careless query must not starve the pipeline. -->
            <max_execution_time>300</max_execution_time>
            <max_memory_usage>2000000000</max_memory_usage>
        </analyst>
    </profiles>
    <users>
        <analyst>
            <password from_env="CLICKHOUSE_ANALYST_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>analyst</profile>
            <default_database>evalstream</default_database>
            <!-- Grants, and not `readonly`, which would also refuse the settings that Grafana and BI tools send. -->
            <grants>
                <query>GRANT SELECT ON evalstream.*</query>
            </grants>
        </analyst>
    </users>
</clickhouse>
