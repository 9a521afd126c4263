# Prometheus alerts for leader-metrics. Their runbook is in docs/metrics.md.
#
# The replicas of one service are those that share `namespace` (Kubernetes's, if any), `job` and `leader_namespace`.
# The rules assume a scrape interval of 30 s or less.
groups:
  - name: leader-jobs
    rules:
      - alert: LeaderJobOverdue
        expr: |
          (
            max by (namespace, job, leader_namespace, name) (leader_job_overdue_seconds) > 60
            or
            max by (namespace, job, leader_namespace, name) (leader_job_waiting_age_seconds) > 60
              unless max by (namespace, job, leader_namespace, name) (leader_job_running_executions) > 0
          )
          unless max by (namespace, job, leader_namespace, name) (leader_job_orphaned) > 0
        for: 4m
        labels: {severity: critical}
        annotations:
          summary: "Job {{ $labels.name }} is {{ $value | humanizeDuration }} overdue"
          description: Its tick is not being fired, or no executor claims it. Check the shards' owners and the executors.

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
          description: Most of its recent runs failed, panicked or timed out. The log has the error under "run finished".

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

      - alert: LeaderTicksMissed
        expr: |
          sum by (namespace, job, leader_namespace, name) (increase(leader_job_skipped_ticks_total{reason=~"missed|backlog"}[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Ticks of {{ $labels.name }} were not run"
          description: They were too late, or the backlog was full. They will not run unless someone enqueues them.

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

      - alert: LeaderShardsUnowned
        expr: max by (namespace, job, leader_namespace) (leader_scheduler_shards_unowned) > 0
        for: 5m
        labels: {severity: critical}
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

  - name: leader-elections
    rules:
      - alert: LeaderMissing
        expr: |
          sum by (namespace, job, leader_namespace, name) (leader_campaigns) > 0
          unless sum by (namespace, job, leader_namespace, name) (leader_leases_held) > 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.name }} has no leader"
          description: Replicas are campaigning and none holds the lease. Check their bids for errors.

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
