# Prometheus alerts for leader-metrics. Their runbook is in docs/metrics.md.
#
# The replicas of one service are those that share `namespace` (Kubernetes's, if any), `job` and `leader_namespace`.
# The rules need Prometheus 2.26 or later, and a scrape interval of 30 s or less.
groups:
  - name: leader-jobs
    rules:
      # The age comes from the database, so it takes the place of a `for` that each restart would reset. A job that
      # ticks often catches up long before it. While no replica has a reading, the last one stands.
      - alert: LeaderJobBehind
        expr: |
          last_over_time((max by (namespace, job, leader_namespace, name) (leader_job_behind_age_seconds >= 0))[15m:30s]) > 300
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.name }} has not finished a run that was due {{ $value | humanizeDuration }} ago"
          description: The tick is dead, skipped, unfired or past its deadline. `leader status` names the keys and the cause.

      - alert: LeaderJobPaused
        expr: |
          last_over_time((max by (namespace, job, leader_namespace, name) (leader_job_paused_age_seconds >= 0))[15m:30s]) > 900
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} is paused, and has been losing ticks for {{ $value | humanizeDuration }}"
          description: Resume it, or remove it if it should stay off.

      # Tasks have no ticks to be behind by, and a tick's deadline may be a day away.
      - alert: LeaderJobOverdue
        expr: |
          max by (namespace, job, leader_namespace, name) (leader_job_waiting_age_seconds) > 60
          unless max by (namespace, job, leader_namespace, name) (leader_job_running_executions) > 0
          unless max by (namespace, job, leader_namespace, name) (leader_job_orphaned) > 0
          unless max by (namespace, job, leader_namespace, name) (leader_job_behind_age_seconds) > 300
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "No executor has claimed {{ $labels.name }} for {{ $value | humanizeDuration }}"
          description: Its executions wait and none runs. The executors are full, or cut off from the database.

      # The first half is for rare runs, the second for frequent ones. A retry that succeeds silences both.
      - alert: LeaderJobFailing
        expr: |
          sum by (namespace, job, leader_namespace, name) (increase(leader_runs_total{outcome=~"failed|panicked|timed_out"}[1h])) > 0
            unless sum by (namespace, job, leader_namespace, name) (increase(leader_runs_total{outcome="succeeded"}[1h])) > 0
          or
          sum by (namespace, job, leader_namespace, name) (increase(leader_runs_total{outcome=~"failed|panicked|timed_out"}[5m]))
            > sum by (namespace, job, leader_namespace, name) (increase(leader_runs_total{outcome="succeeded"}[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Runs of {{ $labels.name }} are failing"
          description: Most of its recent runs failed, panicked or timed out. The log has the error under "attempt failed", "execution dead" or "run finished".

      # Eight days, so that a weekly job has a run to compare with.
      - alert: LeaderJobRunningTooLong
        expr: |
          max by (namespace, job, leader_namespace, name) (leader_job_running_age_seconds) > 600
          > (
            3 * sum by (namespace, job, leader_namespace, name) (increase(leader_run_duration_seconds_sum[8d]))
              / (sum by (namespace, job, leader_namespace, name) (increase(leader_run_duration_seconds_count[8d])) > 0)
            or
            3600 * group by (namespace, job, leader_namespace, name) (leader_job_running_age_seconds)
          )
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} has been running for {{ $value | humanizeDuration }}"
          description: That is over three times its mean, or over an hour with no earlier run. Its next ticks can't start.

      - alert: LeaderJobBacklog
        expr: |
          max by (namespace, job, leader_namespace, name) (leader_job_waiting_age_seconds) > 900
          and max by (namespace, job, leader_namespace, name) (leader_job_running_executions) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Executions of {{ $labels.name }} have waited {{ $value | humanizeDuration }}"
          description: The job runs, but more slowly than its executions arrive.

      - alert: LeaderDeadLetters
        expr: max by (namespace, job, leader_namespace, name) (leader_job_dead_executions) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Job {{ $labels.name }} has {{ $value }} dead execution(s)"
          description: They have used up their attempts. Fix the cause, and requeue them.

      - alert: LeaderJobOrphaned
        expr: |
          max by (namespace, job, leader_namespace, name) (leader_job_orphaned * (leader_job_schedules + leader_job_waiting_executions)) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "No live node can run job {{ $labels.name }}"
          description: Its executors are down, or a deploy dropped its handler.

      # This comes ahead of the ticks that it will cost, which are what pages.
      - alert: LeaderShardsUnowned
        expr: max by (namespace, job, leader_namespace) (leader_scheduler_shards_unowned) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} shard(s) of {{ $labels.job }} have no owner"
          description: Their jobs don't fire. Check that a node with the scheduler or standby role reaches the database.

      # A stale reading is NaN, which fails every comparison.
      - alert: LeaderSchedulerUnreadable
        expr: |
          sum by (namespace, job, leader_namespace) (leader_scheduler_running) > 0
          unless max by (namespace, job, leader_namespace) (leader_scheduler_nodes) >= 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "No replica of {{ $labels.job }} can read the scheduler's state"
          description: Most likely the database is down and nothing fires. The other job alerts can't tell meanwhile.

      # When the targets go with the replicas, `up == 0` matches nothing. Three days outlast a weekend.
      - alert: LeaderServiceGone
        expr: |
          group by (namespace, job, leader_namespace) (max_over_time(leader_scheduler_running[3d]) > 0)
            unless group by (namespace, job, leader_namespace) (leader_scheduler_running > 0)
          or
          group by (namespace, job, leader_namespace) (last_over_time(leader_campaigns[3d]))
            unless group by (namespace, job, leader_namespace) (leader_leases_held)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "The schedulers or campaigns of {{ $labels.job }} are gone"
          description: Every replica is down, is not scraped, or has stopped its scheduler. The other alerts can't tell meanwhile.

  - name: leader-elections
    rules:
      - alert: LeaderMissing
        expr: |
          group by (namespace, job, leader_namespace, name) (leader_campaigns > 0 or leader_campaigns_failed > 0)
          unless sum by (namespace, job, leader_namespace, name) (leader_leases_held) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} has no leader"
          description: No replica holds the lease. Their bids fail, their bodies keep failing, or a failure ended their campaigns.

      # Replicas are scraped at different instants, so a busy lease is often seen on two. Only a replica that has
      # acquired nothing for a minute is known to have held it all along.
      - alert: LeaderTooManyHolders
        expr: |
          sum by (namespace, job, leader_namespace, name) (
            leader_leases_held
            unless ignoring (outcome) changes(leader_acquisitions_total{outcome="elected"}[1m]) > 0
          )
          > max by (namespace, job, leader_namespace, name) (leader_max_leaders)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} has {{ $value }} holders, more than it allows"
          description: Check at once that all replicas use the same database, schema and namespace.

      - alert: LeaderRenewalsFailing
        expr: sum by (namespace, job, leader_namespace, instance) (increase(leader_renewal_failures_total[3m])) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Renewals keep failing on {{ $labels.instance }}"
          description: Its leases are at risk. The log has the cause under "renewal failed".

      # In a rolling restart each replica is elected at most twice, and no lease is lost. One outage loses each once.
      - alert: LeaderFlapping
        expr: |
          max by (namespace, job, leader_namespace, name) (changes(leader_last_elected_timestamp_seconds[30m])) >= 5
            and sum by (namespace, job, leader_namespace, name) (max_over_time(leader_campaigns[30m])) > 0
          or
          sum by (namespace, job, leader_namespace, name) (increase(leader_leases_lost_total[30m]))
            > 2.5 * max by (namespace, job, leader_namespace, name) (max_over_time(leader_max_leaders[30m]))
        labels: {severity: warning}
        annotations:
          summary: "Leadership of {{ $labels.name }} keeps changing"
          description: Its holders crash, resign or lose the lease again and again.

  - name: leader-database
    rules:
      - alert: LeaderStoreFailing
        expr: |
          sum by (namespace, job, instance) (rate(leader_store_errors_total[2m]))
          / sum by (namespace, job, instance) (rate(leader_store_call_duration_seconds_count[2m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls from {{ $labels.instance }} to the database fail"
          description: This replica can't take part in elections. The label `kind` of its errors says why.

      - alert: LeaderClockOffset
        expr: abs(leader_store_clock_offset_seconds) > 2
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} and its database disagree on the time by {{ $value | humanizeDuration }}"
          description: If every replica says so, the database's clock is wrong, and that one decides leases and ticks.
