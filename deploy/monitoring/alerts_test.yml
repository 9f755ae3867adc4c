# For "promtool test rules": no alert fires on a sound cluster, and every one on a broken cluster.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: sound, with callers' mistakes, a slow import, one election, and one process that is cut off
    interval: 1m
    input_series:
      - {series: 'up{job="tagshard",instance="a"}', values: 1x30}
      - {series: 'tagshard_cluster_initialized{job="tagshard",instance="a"}', values: 1x30}
      - {series: 'tagshard_group_has_leader{job="tagshard",instance="a",group="1"}', values: 1x30}
      - {series: 'tagshard_group_has_leader{job="tagshard",instance="b",group="1"}', values: 0x30}
      - {series: 'tagshard_group_replicas_behind{job="tagshard",instance="a",group="1"}', values: 0x30}
      - {series: 'tagshard_raft_term{job="tagshard",group="1"}', values: 40x20 41x10}
      - {series: 'tagshard_request_duration_seconds_count{job="tagshard"}', values: 0+6000x30}
      - {series: 'tagshard_request_errors_total{job="tagshard",code="not_found",status="404"}', values: 0+3000x30}
      - {series: 'tagshard_request_duration_seconds_bucket{job="tagshard",operation="import",le="1"}', values: 0x30}
      - {series: 'tagshard_request_duration_seconds_bucket{job="tagshard",operation="import",le="+Inf"}', values: 0+1x30}
      - {series: 'tagshard_index_lag_seconds{job="tagshard"}', values: 0.01x30}
      - {series: 'tagshard_disk_free_bytes{job="tagshard"}', values: 50x30}
      - {series: 'tagshard_disk_size_bytes{job="tagshard"}', values: 100x30}
      - {series: 'tagshard_pebble_read_amplification{job="tagshard",store="state"}', values: 9x30}
      - {series: 'tagshard_jobs_last_failed_id{job="tagshard"}', values: 7x30}
      - {series: 'tagshard_jobs_oldest_running_seconds{job="tagshard"}', values: 0+60x30}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 30m, exp_samples: []}

  - name: broken in every way
    interval: 1m
    input_series:
      - {series: 'up{job="tagshard",instance="a"}', values: 0x30}
      - {series: 'tagshard_cluster_initialized{job="tagshard"}', values: 0x30}
      - {series: 'tagshard_group_has_leader{job="tagshard",group="1"}', values: 0x30}
      - {series: 'tagshard_group_replicas_behind{job="tagshard",group="1"}', values: 1x30}
      - {series: 'tagshard_raft_term{job="tagshard",group="1"}', values: 1+2x30}
      - {series: 'tagshard_request_duration_seconds_count{job="tagshard"}', values: 0+6000x30}
      - {series: 'tagshard_request_errors_total{job="tagshard",code="unavailable",status="503"}', values: 0+120x30}
      - {series: 'tagshard_request_errors_total{job="tagshard",code="overloaded",status="429"}', values: 0+120x30}
      - {series: 'tagshard_request_duration_seconds_bucket{job="tagshard",operation="GET /v1/search",le="1"}', values: 0+90x30}
      - {series: 'tagshard_request_duration_seconds_bucket{job="tagshard",operation="GET /v1/search",le="+Inf"}', values: 0+100x30}
      - {series: 'tagshard_index_lag_seconds{job="tagshard"}', values: 6x30}
      - {series: 'tagshard_disk_free_bytes{job="tagshard"}', values: 10x30}
      - {series: 'tagshard_disk_size_bytes{job="tagshard"}', values: 100x30}
      - {series: 'tagshard_pebble_read_amplification{job="tagshard",store="state"}', values: 50x30}
      - {series: 'tagshard_jobs_last_failed_id{job="tagshard"}', values: 0x20 7x10}
      - {series: 'tagshard_jobs_oldest_running_seconds{job="tagshard"}', values: 21000+60x30}
    promql_expr_test:
      - expr: count(count by (alertname) (ALERTS{alertstate="firing"}))
        eval_time: 30m
        exp_samples: [{labels: "{}", value: 14}]
