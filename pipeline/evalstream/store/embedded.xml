<!-- The embedded engine sizes its caches for a machine of its own; these keep the process small. -->
<clickhouse>
    <timezone>UTC</timezone>
    <mark_cache_size>33554432</mark_cache_size>
    <index_mark_cache_size>16777216</index_mark_cache_size>
    <primary_index_cache_size>33554432</primary_index_cache_size>
    <statistics_cache_size>8388608</statistics_cache_size>
    <columns_cache_size>0</columns_cache_size>
    <query_condition_cache_size>8388608</query_condition_cache_size>
    <compiled_expression_cache_size>8388608</compiled_expression_cache_size>
</clickhouse>
