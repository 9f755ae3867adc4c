# The first two rules expect the scrape job to be named "tagshard".
groups:
  - name: tagshard
    rules:
      - alert: TagshardProcessDown
        expr: up{job="tagshard"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: '{{ $labels.instance }} cannot be scraped.'
          description: Read its log. If it runs, check the scraper's key and the certificate's expiry.

      - alert: TagshardUnreachable
        expr: absent(up{job="tagshard"} == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No tagshard process can be scraped.
          description: The cluster is down, or monitoring is blind to it.

      - alert: TagshardNotInitialized
        expr: max by (job) (tagshard_cluster_initialized) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The cluster serves nothing until it is initialized.
          description: If it is new, run "tagshard admin init". If not, its nodes are down or lack their data.

      - alert: TagshardGroupWithoutLeader
        expr: max by (job, group) (tagshard_group_has_leader) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Group {{ $labels.group }} has no leader.
          description: Bring back a majority of its replicas. "tagshard admin status" names them.

      - alert: TagshardReplicasBehind
        expr: min by (job, group) (tagshard_group_replicas_behind) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} has replicas that are down or behind.
          description: It may not survive another failure. "tagshard admin status" names them.

      - alert: TagshardFrequentElections
        expr: max by (job, group) (delta(tagshard_raft_term[15m])) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Group {{ $labels.group }} keeps electing leaders.
          description: Look for a slow disk, a starved CPU or lost packets.

      - alert: TagshardServerErrors
        expr: >-
          sum by (job) (rate(tagshard_request_errors_total{status=~"5.."}[5m]))
          / sum by (job) (rate(tagshard_request_duration_seconds_count[5m])) > 0.01
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Over 1% of requests fail through no fault of the caller.
          description: The log has the causes, under "request failed".

      - alert: TagshardOverloaded
        expr: sum by (job) (rate(tagshard_request_errors_total{code="overloaded"}[5m])) > 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Requests are refused for lack of capacity.
          description: Slow the writers down, or add capacity.

      - alert: TagshardSlowRequests
        expr: >-
          histogram_quantile(0.99, sum by (job, operation, le) (rate(
          tagshard_request_duration_seconds_bucket{operation=~"search|get_item|write_item|(GET|POST) /v1/search|[A-Z]+ /v1/content/.*"}[5m]))) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 1% of {{ $labels.operation }} takes more than half a second.
          description: Check the CPU, the index lag and the read amplification.

      - alert: TagshardIndexLag
        expr: max by (job) (tagshard_index_lag_seconds) > 5
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Search trails writes by over 5 s, and fails at 30 s.
          description: Look for a group without a leader, or a relay backlog that grows.

      - alert: TagshardDiskLow
        expr: tagshard_disk_free_bytes / tagshard_disk_size_bytes < 0.15
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: '{{ $labels.instance }} has under 15% of its disk free.'
          description: Enlarge it. A node stops when a write fails.

      - alert: TagshardCompactionBehind
        expr: tagshard_pebble_read_amplification{store="state"} > 40
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Pebble on {{ $labels.instance }} is not keeping up with writes.
          description: Reads slow down, and then writes stall. The disk may be too slow.

      - alert: TagshardJobFailed
        expr: max by (job) (delta(tagshard_jobs_last_failed_id[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A job has failed.
          description: '"tagshard admin jobs" gives the cause.'

      - alert: TagshardJobStuck
        expr: max by (job) (tagshard_jobs_oldest_running_seconds) > 6 * 3600
        labels: {severity: warning}
        annotations:
          summary: A job has run for over six hours.
          description: '"tagshard admin jobs" shows its progress.'
