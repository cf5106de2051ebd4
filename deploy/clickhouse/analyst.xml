<!-- For users.d: a user for people and Grafana, who can read evalstream's database and nothing else. -->
<clickhouse>
    <profiles>
        <analyst>
            <readonly>1</readonly>
            <max_execution_time>300</max_execution_time>
            <!-- A careless query must not starve the pipeline. -->
            <max_memory_usage>2000000000</max_memory_usage>
            <constraints>
                <!-- Grafana's driver sets it with every query. -->
                <max_execution_time><changeable_in_readonly/></max_execution_time>
            </constraints>
        </analyst>
    </profiles>
    <users>
        <analyst>
            <password from_env="CLICKHOUSE_ANALYST_PASSWORD"/>
            <networks><ip>::/0</ip></networks>
            <profile>analyst</profile>
            <default_database>evalstream</default_database>
            <grants>
                <query>GRANT SELECT ON evalstream.*</query>
            </grants>
        </analyst>
    </users>
</clickhouse>
