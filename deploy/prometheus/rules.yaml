# Recording rules and alerts for training-job-exporter. docs/queries.md explains the rules and
# docs/runbook.md each alert. The Helm chart sets the numbers that are followed by a value's name.
groups:
  - name: training-jobs
    interval: 1m
    rules:
      # Every cumulative series once, whichever pods serve it. The label `counter` is the metric's
      # name without training_jobs_ and _total.
      - record: job_namespace_framework:training_jobs:max
        expr: |
          max by (job_namespace, framework, counter, cause, outcome, resource, from, to, le) (
            label_replace(
              {__name__=~"training_jobs_.+_(total|bucket|sum|count)"},
              "counter", "$1", "__name__", "training_jobs_(.+?)(?:_total)?"
            )
          )

      # What each has risen by since the evaluation before, so sum_over_time gives the exact rise
      # over any range. A fall is a reset ledger, and adds nothing. A series with no past rises by
      # its whole value if its namespace was known already, or if all its jobs are from the last
      # hour; otherwise it is adopted history.
      - record: job_namespace_framework:training_jobs:rise
        expr: |
          clamp_min(
            job_namespace_framework:training_jobs:max
            - (
              max_over_time(job_namespace_framework:training_jobs:max[3m] offset 1ms)
              or last_over_time(job_namespace_framework:training_jobs:max[1d] offset 1ms)
            ),
            0
          )
          or (
            job_namespace_framework:training_jobs:max
            and on (job_namespace, framework) (
              last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
              or training_jobs_first_created_timestamp_seconds > time() - 3600
            )
          )
          or 0 * job_namespace_framework:training_jobs:max

      # The same for finished jobs, less what was caught up after more than an hour without data,
      # of which nobody knows when it happened.
      - record: job_namespace_framework:training_jobs_finished:timely_rise
        expr: |
          job_namespace_framework:training_jobs:rise{counter=~"failed|successful"}
          unless (
            last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1d] offset 1ms)
            unless last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1h] offset 1ms)
          )

      - record: job_namespace:training_jobs_failed:rise1h
        expr: |
          sum by (job_namespace) (
            sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise{counter="failed"}[1h])
          )

      - record: job_namespace:training_jobs_finished:rise1h
        expr: |
          sum by (job_namespace) (sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise[1h]))

      - alert: TrainingJobFailureRateHigh
        expr: |
          job_namespace:training_jobs_failed:rise1h / job_namespace:training_jobs_finished:rise1h
            > 0.25 # failureRate.ratio
          and job_namespace:training_jobs_failed:rise1h
            >= 5 # failureRate.minFailures
        for: 5m # failureRate.for
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the training jobs that finished in {{ $labels.job_namespace }}
            in the last hour failed.
          runbook: docs/runbook.md#trainingjobfailureratehigh

      - record: job_name:training_job_problem:max
        expr: max by (job_namespace, framework, job_name, problem, reason) (training_job_problem)

      # Problems that hold now and have for most of a window, each with its most frequent reason.
      # `for` would start over whenever a reason flips or a crashing container runs for a moment.
      - record: job_name:training_job_problem:lasting
        expr: |
          clamp_max(
            topk by (job_namespace, framework, job_name, problem) (
              1, count_over_time(job_name:training_job_problem:max[40m]) # stuck.window
            ),
            1
          )
          and ignoring (reason) max_over_time(job_name:training_job_problem:max[3m])
          and ignoring (reason) count_over_time(
            max without (reason) (job_name:training_job_problem:max)[40m:1m] # stuck.window
          ) >= 30 # stuck.minutes

      - alert: TrainingJobStuck
        expr: job_name:training_job_problem:lasting
        labels:
          severity: warning
        annotations:
          summary: >-
            Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} is stuck: {{ $labels.problem }}
            ({{ $labels.reason }}).
          runbook: docs/runbook.md#trainingjobstuck

      - alert: TrainingJobsStuckHoldingAccelerators
        expr: |
          sum by (job_namespace, resource) (
            max by (job_namespace, framework, job_name, resource) (max_over_time(training_job_accelerators[3m]))
            and on (job_namespace, framework, job_name) job_name:training_job_problem:lasting
          ) >= 8 # stuck.accelerators
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Stuck training jobs in {{ $labels.job_namespace }} hold {{ $value }} of {{ $labels.resource }}.
          runbook: docs/runbook.md#trainingjobsstuckholdingaccelerators

  # `namespace` and `job` are the scrape's own labels, and tell several exporters apart.
  - name: training-job-exporter
    interval: 1m
    rules:
      - alert: TrainingExporterDown
        expr: |
          absent(training_exporter_leader)
          or (
            max by (namespace, job) (max_over_time(training_exporter_leader[1h]))
            unless on (namespace, job) training_exporter_leader
            and on () training_exporter_leader
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus gets no metrics from training-job-exporter, so its job alerts cannot fire.
          runbook: docs/runbook.md#trainingexporterdown

      - alert: TrainingExporterNoLeader
        expr: max by (namespace, job) (training_exporter_leader) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of {{ $labels.job }} holds the Lease, so no job is being counted.
          runbook: docs/runbook.md#trainingexporternoleader

      - alert: TrainingExporterCommitsStalled
        expr: max by (namespace, job) (training_exporter_ledger_pending_seconds) > 120
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.job }} has been unable to commit for {{ $value | humanizeDuration }}, so its counters
            stand still.
          runbook: docs/runbook.md#trainingexportercommitsstalled

      - alert: TrainingExporterWatchBroken
        expr: max by (namespace, job, kind, status) (training_exporter_watch_status{status=~"forbidden|failing"}) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.kind }} watch of {{ $labels.job }} is {{ $labels.status }}.
          runbook: docs/runbook.md#trainingexporterwatchbroken

      - alert: TrainingExporterWatchStale
        expr: time() - max by (namespace, job, kind) (training_exporter_last_sync_timestamp_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} has heard nothing of {{ $labels.kind }} for {{ $value | humanizeDuration }}.'
          runbook: docs/runbook.md#trainingexporterwatchstale

      - alert: TrainingExporterLedgerNearlyFull
        expr: max by (namespace, job) (training_exporter_ledger_bytes) / 1048576 > 0.75
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The ledger of {{ $labels.job }} is at {{ $value | humanizePercentage }} of what a ConfigMap holds.
          runbook: docs/runbook.md#trainingexporterledgernearlyfull

      - alert: TrainingExporterLedgerNew
        expr: time() - max by (namespace, job) (training_exporter_ledger_created_timestamp_seconds) < 1800
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} has started a new ledger. Unless it was just installed or reset, its totals were lost.'
          runbook: docs/runbook.md#trainingexporterledgernew
