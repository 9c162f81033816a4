# Recording rules and alerts for training-job-exporter. docs/queries.md explains the rules and
# docs/runbook.md each alert. The Helm chart sets the numbers that are followed by a value's name.
#
# Some backends refuse patterns on metric names, and some store a rule's result only after the whole group has
# run. So metrics are named one by one, and a rise is taken from the scraped series and an earlier evaluation.
groups:
  - name: training-jobs
    interval: 1m
    rules:
      # Every cumulative series once, whichever pods serve it. The label `counter` is the metric's
      # name without training_jobs_ and _total.
      - record: job_namespace_framework:training_jobs:max
        expr: |
          max by (cluster, job_namespace, framework, counter, cause, outcome, resource, from, to, le) (
            label_replace(training_jobs_created_total, "counter", "created", "", "")
            or label_replace(training_jobs_successful_total, "counter", "successful", "", "")
            or label_replace(training_jobs_failed_total, "counter", "failed", "", "")
            or label_replace(training_jobs_deleted_total, "counter", "deleted", "", "")
            or label_replace(training_jobs_restarted_total, "counter", "restarted", "", "")
            or label_replace(training_jobs_transitions_total, "counter", "transitions", "", "")
            or label_replace(training_jobs_failure_causes_total, "counter", "failure_causes", "", "")
            or label_replace(training_jobs_accelerator_seconds_total, "counter", "accelerator_seconds", "", "")
            or label_replace(training_jobs_interruptions_total, "counter", "interruptions", "", "")
            or label_replace(training_jobs_wait_seconds_bucket, "counter", "wait_seconds_bucket", "", "")
            or label_replace(training_jobs_wait_seconds_sum, "counter", "wait_seconds_sum", "", "")
            or label_replace(training_jobs_wait_seconds_count, "counter", "wait_seconds_count", "", "")
            or label_replace(training_jobs_run_seconds_bucket, "counter", "run_seconds_bucket", "", "")
            or label_replace(training_jobs_run_seconds_sum, "counter", "run_seconds_sum", "", "")
            or label_replace(training_jobs_run_seconds_count, "counter", "run_seconds_count", "", "")
            or label_replace(training_jobs_recovery_seconds_bucket, "counter", "recovery_seconds_bucket", "", "")
            or label_replace(training_jobs_recovery_seconds_sum, "counter", "recovery_seconds_sum", "", "")
            or label_replace(training_jobs_recovery_seconds_count, "counter", "recovery_seconds_count", "", "")
          )

      # What each has risen by since the evaluation before, so sum_over_time gives the exact rise over any range.
      # It is the sum of the value now and the negated value then. A fall is a reset ledger, and adds nothing.
      # A series with no past rises by its whole value if its namespace was known already, or if all its jobs are
      # from the last hour; otherwise it is adopted history. Prometheus 3 spells le="60" as "60.0".
      - record: job_namespace_framework:training_jobs:rise
        expr: |
          clamp_min(sum without (past) (
            max by (cluster, job_namespace, framework, counter, cause, outcome, resource, from, to, le) (label_replace(label_replace(
              label_replace(training_jobs_created_total, "counter", "created", "", "")
              or label_replace(training_jobs_successful_total, "counter", "successful", "", "")
              or label_replace(training_jobs_failed_total, "counter", "failed", "", "")
              or label_replace(training_jobs_deleted_total, "counter", "deleted", "", "")
              or label_replace(training_jobs_restarted_total, "counter", "restarted", "", "")
              or label_replace(training_jobs_transitions_total, "counter", "transitions", "", "")
              or label_replace(training_jobs_failure_causes_total, "counter", "failure_causes", "", "")
              or label_replace(training_jobs_accelerator_seconds_total, "counter", "accelerator_seconds", "", "")
              or label_replace(training_jobs_interruptions_total, "counter", "interruptions", "", "")
              or label_replace(training_jobs_wait_seconds_bucket, "counter", "wait_seconds_bucket", "", "")
              or label_replace(training_jobs_wait_seconds_sum, "counter", "wait_seconds_sum", "", "")
              or label_replace(training_jobs_wait_seconds_count, "counter", "wait_seconds_count", "", "")
              or label_replace(training_jobs_run_seconds_bucket, "counter", "run_seconds_bucket", "", "")
              or label_replace(training_jobs_run_seconds_sum, "counter", "run_seconds_sum", "", "")
              or label_replace(training_jobs_run_seconds_count, "counter", "run_seconds_count", "", "")
              or label_replace(training_jobs_recovery_seconds_bucket, "counter", "recovery_seconds_bucket", "", "")
              or label_replace(training_jobs_recovery_seconds_sum, "counter", "recovery_seconds_sum", "", "")
              or label_replace(training_jobs_recovery_seconds_count, "counter", "recovery_seconds_count", "", "")
            , "spelling", "$1", "le", "(.*)"), "le", "$1", "le", "(.+)[.]0"))
            or label_replace(-max by (cluster, job_namespace, framework, counter, cause, outcome, resource, from, to, le) (label_replace(label_replace(
              max_over_time(job_namespace_framework:training_jobs:max[3m] offset 1ms)
              or last_over_time(job_namespace_framework:training_jobs:max[1d] offset 1ms)
            , "spelling", "$1", "le", "(.*)"), "le", "$1", "le", "(.+)[.]0")), "past", "true", "", "")
          ), 0)
          * on (cluster, job_namespace, framework) group_left () (
            group by (cluster, job_namespace, framework) (
              last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
            )
            or max by (cluster, job_namespace, framework) (training_jobs_first_created_timestamp_seconds > bool time() - 3600)
          )

      # The same for finished jobs, less what was caught up after more than an hour without data,
      # of which nobody knows when it happened.
      - record: job_namespace_framework:training_jobs_finished:timely_rise
        expr: |
          clamp_min(sum without (past) (max by (past, cluster, job_namespace, framework, counter) (
            label_replace(training_jobs_successful_total, "counter", "successful", "", "")
            or label_replace(training_jobs_failed_total, "counter", "failed", "", "")
            or label_replace(-(
              max_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[3m] offset 1ms)
              or last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1d] offset 1ms)
            ), "past", "true", "", "")
          )), 0)
          * on (cluster, job_namespace, framework) group_left () (
            group by (cluster, job_namespace, framework) (
              last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
            )
            or max by (cluster, job_namespace, framework) (training_jobs_first_created_timestamp_seconds > bool time() - 3600)
          )
          unless on (cluster, job_namespace, framework, counter) (
            last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1d] offset 1ms)
            unless last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1h] offset 1ms)
          )

      # Held time keeps its cost labels, whatever they are called, and loses the labels of the scrape.
      - record: job_namespace_queue:training_jobs_accelerator_held_seconds:max
        expr: |
          max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)

      # A series with no past rises by its whole value only if its namespace as a whole has risen by as much.
      # So a label of the scrape that changes, and that the list above lacks, replays no history.
      - record: job_namespace_queue:training_jobs_accelerator_held_seconds:rise
        expr: |
          clamp_min(
            max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)
            - (
              max_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[3m] offset 1ms)
              or last_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[1d] offset 1ms)
            ),
            0
          )
          or (
            max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)
            <= on (cluster, job_namespace, framework) group_left () (
              1 + max by (cluster, job_namespace, framework) (sum by (cluster, job_namespace, framework, instance) (training_jobs_accelerator_held_seconds_total))
              - (
                sum by (cluster, job_namespace, framework) (
                  last_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[1d] offset 1ms)
                )
                or 0 * group by (cluster, job_namespace, framework) (
                  last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
                  or training_jobs_first_created_timestamp_seconds > time() - 3600
                )
              )
            )
          )

      - record: job_namespace_framework:training_jobs_running:max
        expr: max by (cluster, job_namespace, framework) (training_jobs_current{state="running"})

      - record: job_namespace:training_jobs_failed:rise1h
        expr: |
          sum by (cluster, job_namespace) (
            sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise{counter="failed"}[1h])
          )

      - record: job_namespace:training_jobs_finished:rise1h
        expr: |
          sum by (cluster, job_namespace) (sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise[1h]))

      - alert: TrainingJobFailureRateHigh
        expr: |
          job_namespace:training_jobs_failed:rise1h / job_namespace:training_jobs_finished:rise1h
            > 0.25 # failureRate.ratio
          and job_namespace:training_jobs_failed:rise1h
            >= 5 # failureRate.minFailures
        for: 5m # failureRate.for
        labels:
          severity: critical
          namespace: '{{ $labels.job_namespace }}'
        annotations:
          summary: >-
            {{ $value | humanizePercentage }} of the training jobs that finished in {{ $labels.job_namespace }}
            in the last hour failed.
          description: >-
            {{ with printf `job_namespace:training_jobs_failed:rise1h{cluster=%q,job_namespace=%q}` (or $labels.cluster "") $labels.job_namespace | query }}{{ . | first | value }}{{ else }}Several{{ end }}
            training jobs failed in {{ $labels.job_namespace }} in the last hour.
            {{ with printf `topk(1, sum by (cause) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="failure_causes",cluster=%q,job_namespace=%q}[1h])) > 0)` (or $labels.cluster "") $labels.job_namespace | query }}The
            leading cause is {{ . | first | label "cause" }}, with {{ . | first | value }}.{{ end }}
          runbook: docs/runbook.md#trainingjobfailureratehigh

      - record: job_name:training_job_problem:max
        expr: max by (cluster, job_namespace, framework, job_name, problem, reason) (training_job_problem)

      # Problems that hold now and have for most of a window, each with its most frequent reason.
      # `for` would start over whenever a reason flips or a crashing container runs for a moment.
      - record: job_name:training_job_problem:lasting
        expr: |
          clamp_max(
            topk by (cluster, job_namespace, framework, job_name, problem) (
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
          namespace: '{{ $labels.job_namespace }}'
        annotations:
          summary: >-
            Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} is stuck: {{ $labels.problem }}
            ({{ $labels.reason }}).
          description: >-
            The job has had this problem for a long time, and it will not pass by itself. To see why, run:
            kubectl training explain -n {{ $labels.job_namespace }} {{ $labels.job_name }}
          runbook: docs/runbook.md#trainingjobstuck

      - alert: TrainingJobsStuckHoldingAccelerators
        expr: |
          sum by (cluster, job_namespace, resource) (
            max by (cluster, job_namespace, framework, job_name, resource) (max_over_time(training_job_accelerators[3m]))
            and on (cluster, job_namespace, framework, job_name) job_name:training_job_problem:lasting
          ) >= 8 # stuck.accelerators
        for: 10m
        labels:
          severity: warning
          namespace: '{{ $labels.job_namespace }}'
        annotations:
          summary: Stuck training jobs in {{ $labels.job_namespace }} hold {{ $value }} of {{ $labels.resource }}.
          description: >-
            No other job can use these accelerators, and no training is done with them. To see the jobs, run:
            kubectl training inspect -n {{ $labels.job_namespace }}
          runbook: docs/runbook.md#trainingjobsstuckholdingaccelerators

      # The jobs that each node was first to fail in, for any cause that a node can have and for the cause `node`.
      - record: job_namespace_failed_node:training_job_incidents:jobs6h
        expr: |
          count by (cluster, job_namespace, failed_node, basis) (group by (cluster, job_namespace, failed_node, basis, uid) (
            label_replace(
              max_over_time(training_job_incident_timestamp_seconds{failed_node!="",cause!~"pod_deleted|scale_down|deadline"}[6h]),
              "basis", "any", "", ""
            ) > time() - 21600
            or label_replace(
              max_over_time(training_job_incident_timestamp_seconds{failed_node!="",cause="node"}[6h]), "basis", "node", "", ""
            ) > time() - 21600
          ))

      - record: failed_node:training_job_incidents:jobs6h
        expr: sum by (cluster, failed_node, basis) (job_namespace_failed_node:training_job_incidents:jobs6h)

      # Well above the others is three times their mean. At least three others are assumed, since a node without
      # incidents has no series, and two bad nodes must not excuse each other.
      - alert: TrainingNodeSuspect
        expr: |
          max by (cluster, failed_node) (
            (
              failed_node:training_job_incidents:jobs6h{basis="node"} >= 2
              or failed_node:training_job_incidents:jobs6h{basis="any"} >= 3
              and count by (cluster, failed_node, basis) (job_namespace_failed_node:training_job_incidents:jobs6h) >= 2
            )
            >= 3 * (
              sum by (cluster, basis) (failed_node:training_job_incidents:jobs6h)
              - on (cluster, basis) group_right () failed_node:training_job_incidents:jobs6h
            ) / on (cluster, basis) group_left () clamp_min(count by (cluster, basis) (failed_node:training_job_incidents:jobs6h) - 1, 3)
          )
        labels:
          severity: warning
        annotations:
          summary: Node {{ $labels.failed_node }} was first to fail in {{ $value }} training jobs within six hours.
          description: That is far more than the other nodes, so the fault may be the node's and not the jobs'.
          runbook: docs/runbook.md#trainingnodesuspect

  # `namespace` and `job` are the scrape's own labels, and tell several exporters apart.
  - name: training-job-exporter
    interval: 1m
    rules:
      - alert: TrainingExporterDown
        expr: |
          absent(training_exporter_leader)
          or (
            max by (cluster, namespace, job) (max_over_time(training_exporter_leader[1h]))
            unless on (cluster, namespace, job) training_exporter_leader
            and on () training_exporter_leader
          )
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Prometheus gets no metrics from training-job-exporter, so its job alerts cannot fire.
          description: No replica has been scraped for five minutes. Jobs are still counted if the exporter runs, but nobody is told.
          runbook: docs/runbook.md#trainingexporterdown

      - alert: TrainingExporterNoLeader
        expr: max by (cluster, namespace, job) (training_exporter_leader) == 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: No replica of {{ $labels.job }} holds the Lease, so no job is being counted.
          description: Replicas run, but none serves job series. Jobs that come and go meanwhile may be missed.
          runbook: docs/runbook.md#trainingexporternoleader

      - alert: TrainingExporterCommitsStalled
        expr: max by (cluster, namespace, job) (training_exporter_ledger_pending_seconds) > 120
        labels:
          severity: critical
        annotations:
          summary: >-
            {{ $labels.job }} has been unable to commit for {{ $value | humanizeDuration }}, so its counters
            stand still.
          description: Changes are kept in memory, and are shown once the ledger can be written. The log says why it cannot.
          runbook: docs/runbook.md#trainingexportercommitsstalled

      - alert: TrainingExporterWatchBroken
        expr: max by (cluster, namespace, job, kind, status) (training_exporter_watch_status{status=~"forbidden|failing"}) == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The {{ $labels.kind }} watch of {{ $labels.job }} is {{ $labels.status }}.
          description: Objects of this kind cannot be read, so their jobs are neither counted nor judged. The status page has the error.
          runbook: docs/runbook.md#trainingexporterwatchbroken

      - alert: TrainingExporterWatchStale
        expr: time() - max by (cluster, namespace, job, kind) (training_exporter_last_sync_timestamp_seconds) > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} has heard nothing of {{ $labels.kind }} for {{ $value | humanizeDuration }}.'
          description: The watch reports no error, but gets no answer either, so counts and problems may be out of date.
          runbook: docs/runbook.md#trainingexporterwatchstale

      - alert: TrainingExporterLedgerNearlyFull
        expr: max by (cluster, namespace, job) (training_exporter_ledger_bytes) / 1048576 > 0.75
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The ledger of {{ $labels.job }} is at {{ $value | humanizePercentage }} of what a ConfigMap holds.
          description: The ledger grows with the unfinished jobs. Once it is full, every counter stands still.
          runbook: docs/runbook.md#trainingexporterledgernearlyfull

      - alert: TrainingExporterLedgerNew
        expr: time() - max by (cluster, namespace, job) (training_exporter_ledger_created_timestamp_seconds) < 1800
        labels:
          severity: warning
        annotations:
          summary: '{{ $labels.job }} has started a new ledger. Unless it was just installed or reset, its totals were lost.'
          description: The counters have started again from the jobs that exist. A backup of the ConfigMap can bring the totals back.
          runbook: docs/runbook.md#trainingexporterledgernew

      # A standby serves 0, which is no fall.
      - alert: TrainingExporterHistoryGap
        expr: |
          max by (cluster, namespace, job, kind) (training_exporter_history_gaps_total unless ignoring (kind) training_exporter_leader == 0)
          > min_over_time(
            max by (cluster, namespace, job, kind) (training_exporter_history_gaps_total unless ignoring (kind) training_exporter_leader == 0)[30m:1m]
          )
        labels:
          severity: info
        annotations:
          summary: '{{ $labels.job }} could not resume its watch of {{ $labels.kind }} where it had stopped.'
          description: Jobs that came and went during the gap are not counted, so counts for that time may be low.
          runbook: docs/runbook.md#trainingexporterhistorygap
