# Written by ./dev generate from the Helm chart. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-scraper
rules:
- nonResourceURLs:
  - /training-job-exporter/training-job-exporter/training-job-exporter/metrics
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-scraper
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: training-job-exporter-scraper
subjects:
- kind: ServiceAccount
  name: training-job-exporter-scraper
  namespace: training-job-exporter
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
spec:
  groups:
  - interval: 1m
    name: training-jobs
    rules:
    - expr: |-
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
      record: job_namespace_framework:training_jobs:max
    - expr: max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)
      record: job_namespace_queue:training_jobs_accelerator_held_seconds:max
    - expr: max without (instance, pod, container, endpoint, service, namespace, job) (training_other_accelerator_held_seconds_total)
      record: job_namespace_owner:training_other_accelerator_held_seconds:max
    - expr: vector(time())
      record: cluster:training_job_rules:evaluated_timestamp
    - expr: |-
        clamp_min(sum without (past) (
          max by (cluster, job_namespace, framework, counter, cause, outcome, resource, from, to, le) (label_replace(label_replace(
            (job_namespace_framework:training_jobs:max and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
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
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          , "spelling", "$1", "le", "(.*)"), "le", "$1", "le", "(.+)[.]0"))
          or label_replace(-max by (cluster, job_namespace, framework, counter, cause, outcome, resource, from, to, le) (label_replace(label_replace(
            max_over_time(job_namespace_framework:training_jobs:max[3m] offset 1ms)
            or last_over_time(job_namespace_framework:training_jobs:max[1d] offset 1ms)
          , "spelling", "$1", "le", "(.*)"), "le", "$1", "le", "(.+)[.]0")), "past", "true", "", "")
        ), 0)
        * on (cluster, job_namespace, framework) group_left () (
          group by (cluster, job_namespace, framework) (last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms))
          or max by (cluster, job_namespace, framework) (training_jobs_first_created_timestamp_seconds > bool time() - 3600)
        )
      record: job_namespace_framework:training_jobs:rise
    - expr: |-
        clamp_min(sum without (past) (
          max by (cluster, job_namespace, framework, counter) (
            (job_namespace_framework:training_jobs:max{counter=~"failed|successful"} and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
              label_replace(training_jobs_successful_total, "counter", "successful", "", "")
              or label_replace(training_jobs_failed_total, "counter", "failed", "", "")
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          )
          or label_replace(-max by (cluster, job_namespace, framework, counter) (
            max_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[3m] offset 1ms)
            or last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1d] offset 1ms)
          ), "past", "true", "", "")
        ), 0)
        * on (cluster, job_namespace, framework) group_left () (
          group by (cluster, job_namespace, framework) (last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms))
          or max by (cluster, job_namespace, framework) (training_jobs_first_created_timestamp_seconds > bool time() - 3600)
        )
        unless on (cluster, job_namespace, framework, counter) (
          last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1d] offset 1ms)
          unless last_over_time(job_namespace_framework:training_jobs:max{counter=~"failed|successful"}[1h] offset 1ms)
        )
      record: job_namespace_framework:training_jobs_finished:timely_rise
    - expr: |-
        clamp_min(
          (
            (job_namespace_queue:training_jobs_accelerator_held_seconds:max and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
              max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          )
          - (
            max_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[3m] offset 1ms)
            or last_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[1d] offset 1ms)
          ), 0
        )
        or (
          (
            (job_namespace_queue:training_jobs_accelerator_held_seconds:max and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
              max without (instance, pod, container, endpoint, service, namespace, job) (training_jobs_accelerator_held_seconds_total)
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          )
          <= on (cluster, job_namespace, framework) group_left () (
            1 + max by (cluster, job_namespace, framework) (sum by (cluster, job_namespace, framework, instance) (training_jobs_accelerator_held_seconds_total))
            - (
              sum by (cluster, job_namespace, framework) (last_over_time(job_namespace_queue:training_jobs_accelerator_held_seconds:max[1d] offset 1ms))
              or 0 * group by (cluster, job_namespace, framework) (
                last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
                or training_jobs_first_created_timestamp_seconds > time() - 3600
              )
            )
          )
        )
      record: job_namespace_queue:training_jobs_accelerator_held_seconds:rise
    - expr: |-
        clamp_min(
          (
            (job_namespace_owner:training_other_accelerator_held_seconds:max and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
              max without (instance, pod, container, endpoint, service, namespace, job) (training_other_accelerator_held_seconds_total)
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          )
          - (
            max_over_time(job_namespace_owner:training_other_accelerator_held_seconds:max[3m] offset 1ms)
            or last_over_time(job_namespace_owner:training_other_accelerator_held_seconds:max[1d] offset 1ms)
          ), 0
        )
        or (
          (
            (job_namespace_owner:training_other_accelerator_held_seconds:max and on () cluster:training_job_rules:evaluated_timestamp == time())
            or (
              max without (instance, pod, container, endpoint, service, namespace, job) (training_other_accelerator_held_seconds_total)
            ) unless on () cluster:training_job_rules:evaluated_timestamp == time()
          )
          <= on (cluster, job_namespace) group_left () (
            1 + max by (cluster, job_namespace) (sum by (cluster, job_namespace, instance) (training_other_accelerator_held_seconds_total))
            - (
              sum by (cluster, job_namespace) (last_over_time(job_namespace_owner:training_other_accelerator_held_seconds:max[1d] offset 1ms))
              or 0 * group by (cluster, job_namespace) (
                training_other_accelerator_held_seconds_total and on (cluster) last_over_time(job_namespace_framework:training_jobs:max{counter="created"}[1d] offset 1ms)
              )
            )
          )
        )
      record: job_namespace_owner:training_other_accelerator_held_seconds:rise
    - expr: max by (cluster, job_namespace, framework) (training_jobs_current{state="running"})
      record: job_namespace_framework:training_jobs_running:max
    - expr: sum by (cluster, job_namespace) (sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise{counter="failed"}[1h]))
      record: job_namespace:training_jobs_failed:rise1h
    - expr: sum by (cluster, job_namespace) (sum_over_time(job_namespace_framework:training_jobs_finished:timely_rise[1h]))
      record: job_namespace:training_jobs_finished:rise1h
    - expr: job_namespace:training_jobs_failed:rise1h / (job_namespace:training_jobs_finished:rise1h > 0)
      record: job_namespace:training_jobs_failed:ratio1h
    - alert: TrainingJobFailureRateHigh
      annotations:
        description: '{{ with printf `sum(job_namespace:training_jobs_failed:rise1h{cluster=%[1]q,job_namespace=%[2]q})` (or $labels.cluster "") (or $labels.job_namespace "") | query }}{{ . | first | value | printf "%.6g" }}{{ else }}Several{{ end }} training jobs failed in the last hour.{{ with printf `round(topk(1, sum by (resource) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="accelerator_seconds",outcome="failed",cluster=%[1]q,job_namespace=%[2]q}[1h])) > 0) / 3600, 0.1) > 0` (or $labels.cluster "") (or $labels.job_namespace "") | query }} They had held {{ . | first | value | printf "%.6g" }} hours of {{ . | first | label "resource" }}.{{ end }}{{ with printf `topk(1, sum by (cause) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="failure_causes",cluster=%[1]q,job_namespace=%[2]q}[1h])) > 0)` (or $labels.cluster "") (or $labels.job_namespace "") | query }} The leading cause is {{ . | first | label "cause" }}, with {{ . | first | value | printf "%.6g" }}.{{ end }}{{ with printf `sort_desc(topk(3, max by (job_name) (max_over_time(training_job_incident_timestamp_seconds{type="failure",cluster=%[1]q,job_namespace=%[2]q}[3900s])) > time() - 3900))` (or $labels.cluster "") (or $labels.job_namespace "") | query }} Latest: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "job_name" }}{{ end }}. To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ . | first | label "job_name" }}{{ else }} To list them, run: kubectl training inspect -n {{ $labels.job_namespace }}{{ end }}'
        runbook: docs/runbook.md#trainingjobfailureratehigh
        summary: '{{ $value | humanizePercentage }} of the training jobs that finished in {{ $labels.job_namespace }} in the last hour failed.'
      expr: |-
        job_namespace:training_jobs_failed:rise1h{job_namespace!~""} / job_namespace:training_jobs_finished:rise1h > on (job_namespace) group_left () (0.25 * group by (job_namespace) (job_namespace:training_jobs_finished:rise1h))
        and job_namespace:training_jobs_failed:rise1h >= on (job_namespace) group_left () (5 * group by (job_namespace) (job_namespace:training_jobs_finished:rise1h))
        or (
          job_namespace:training_jobs_failed:rise1h{job_namespace!~""} / job_namespace:training_jobs_finished:rise1h > 0
          and on (cluster, job_namespace) (
            group by (cluster, job_namespace) (ALERTS{alertname="TrainingJobFailureRateHigh",alertstate="firing"})
            or group by (job_namespace) (ALERTS{alertname="TrainingJobFailureRateHigh",alertstate="firing"})
          )
          and on (cluster, job_namespace) 2 * max_over_time(job_namespace:training_jobs_failed:ratio1h[30m]) > on (job_namespace) group_left () (0.25 * group by (job_namespace) (job_namespace:training_jobs_finished:rise1h))
          and on (cluster, job_namespace) max_over_time(job_namespace:training_jobs_failed:ratio1h[3h]) > on (job_namespace) group_left () (0.25 * group by (job_namespace) (job_namespace:training_jobs_finished:rise1h))
        )
      for: 5m
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: warning
    - expr: |-
        0 * sum by (cluster, job_namespace, framework) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="failed"}[2m]))
        and on (cluster, job_namespace) (
          group by (cluster, job_namespace) (ALERTS{alertname="TrainingJobFailureRateHigh",alertstate="firing"})
          or group by (job_namespace) (ALERTS{alertname="TrainingJobFailureRateHigh",alertstate="firing"})
        )
        or timestamp(sum by (cluster, job_namespace, framework) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="failed"}[2m])) > 0)
        or last_over_time(job_namespace_framework:training_jobs_failed:unreported_timestamp[1d] offset 1ms) > time() - 86400
      record: job_namespace_framework:training_jobs_failed:unreported_timestamp
    - alert: TrainingJobsKeepFailing
      annotations:
        description: 'None has succeeded since the first of them.{{ with printf `sort_desc(topk(scalar(clamp_max(vector(5), 3)), max by (job_name) (max_over_time(training_job_incident_timestamp_seconds{type="failure",cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q}[604800s])) > time() - 604800))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") | query }} Latest: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "job_name" }}{{ end }}. To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ . | first | label "job_name" }}{{ else }} To list them, run: kubectl training inspect -n {{ $labels.job_namespace }}{{ end }}'
        runbook: docs/runbook.md#trainingjobskeepfailing
        summary: The last {{ $value }} {{ $labels.framework }} jobs in {{ $labels.job_namespace }} have all failed.
      expr: |-
        max by (cluster, job_namespace, framework) (last_over_time(training_jobs_consecutive_failures{job_namespace!~""}[10m])) >= 5
        and job_namespace_framework:training_jobs_failed:unreported_timestamp > 0
      for: 15m
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: warning
    - expr: |-
        sum by (cluster) (job_namespace:training_jobs_failed:rise1h) / sum by (cluster) (job_namespace:training_jobs_finished:rise1h) > 0.5
        and sum by (cluster) (job_namespace:training_jobs_failed:rise1h) >= 10
        and sum by (cluster) (
          clamp_max(job_namespace:training_jobs_failed:rise1h, 2) and job_namespace:training_jobs_failed:rise1h / job_namespace:training_jobs_finished:rise1h > 0.5
        ) / 2 >= 3
      record: cluster:training_jobs_failed:widespread_ratio1h
    - alert: TrainingJobsFailingEverywhere
      annotations:
        description: '{{ with printf `sum(job_namespace:training_jobs_failed:rise1h{cluster=%[1]q})` (or $labels.cluster "") | query }}{{ . | first | value | printf "%.6g" }}{{ else }}Several{{ end }} training jobs failed in the last hour.{{ with printf `round(topk(1, sum by (resource) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="accelerator_seconds",outcome="failed",cluster=%[1]q}[1h])) > 0) / 3600, 0.1) > 0` (or $labels.cluster "") | query }} They had held {{ . | first | value | printf "%.6g" }} hours of {{ . | first | label "resource" }}.{{ end }}{{ with printf `topk(1, sum by (cause) (sum_over_time(job_namespace_framework:training_jobs:rise{counter="failure_causes",cluster=%[1]q}[1h])) > 0)` (or $labels.cluster "") | query }} The leading cause is {{ . | first | label "cause" }}, with {{ . | first | value | printf "%.6g" }}.{{ end }}{{ with printf `sort_desc(topk(3, job_namespace:training_jobs_failed:rise1h{cluster=%[1]q} and job_namespace:training_jobs_failed:rise1h{cluster=%[1]q} / job_namespace:training_jobs_finished:rise1h{cluster=%[1]q} > 0.5))` (or $labels.cluster "") | query }} Most failed in: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "job_namespace" }}{{ end }}.{{ end }} To list them, run: kubectl training inspect --history --since=1h'
        runbook: docs/runbook.md#trainingjobsfailingeverywhere
        summary: '{{ $value | humanizePercentage }} of the cluster''s training jobs that finished in the last hour failed, in several namespaces.'
      expr: |-
        cluster:training_jobs_failed:widespread_ratio1h
        or (
          sum by (cluster) (job_namespace:training_jobs_failed:rise1h) / sum by (cluster) (job_namespace:training_jobs_finished:rise1h) > 0.5 / 2
          and (
            group by (cluster) (ALERTS{alertname="TrainingJobsFailingEverywhere",alertstate="firing"})
            or group by () (ALERTS{alertname="TrainingJobsFailingEverywhere",alertstate="firing"})
          )
          and max_over_time(cluster:training_jobs_failed:widespread_ratio1h[1h])
        )
      for: 5m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: critical
    - expr: max by (cluster, job_namespace, framework, job_name, problem, reason) (training_job_problem)
      record: job_name:training_job_problem:max
    - expr: |-
        clamp_max(topk by (cluster, job_namespace, framework, job_name, problem) (1, count_over_time(job_name:training_job_problem:max[40m])), 1)
        and ignoring (reason) max_over_time(job_name:training_job_problem:max[3m])
        and ignoring (reason) count_over_time(max without (reason) (job_name:training_job_problem:max)[40m:1m]) >= 30
      record: job_name:training_job_problem:lasting
    - expr: max by (cluster, job_namespace, framework, job_name, resource) (max_over_time(training_job_accelerators[3m]))
      record: job_name:training_job_accelerators:max
    - expr: |-
        job_name:training_job_accelerators:max{resource=~".+[./]shared"} / 10
        or job_name:training_job_accelerators:max{resource=~".+/mig-1.*"} * 1 / 7
        or job_name:training_job_accelerators:max{resource=~".+/mig-2.*"} * 2 / 7
        or job_name:training_job_accelerators:max{resource=~".+/mig-3.*"} * 3 / 7
        or job_name:training_job_accelerators:max{resource=~".+/mig-4.*"} * 4 / 7
        or job_name:training_job_accelerators:max
      record: job_name:training_job_whole_devices:max
    - alert: TrainingJobStuck
      annotations:
        description: 'The job has had this problem for 30 minutes or more. {{ with printf `topk(1, max by (resource) (max_over_time(training_job_accelerators{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[3m])))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}It holds {{ . | first | value | printf "%.6g" }} of {{ . | first | label "resource" }}. {{ end }}To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ $labels.job_name }}'
        runbook: docs/runbook.md#trainingjobstuck
        summary: 'Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} is stuck: {{ $labels.problem }} ({{ $labels.reason }}).'
      expr: |-
        clamp_max(topk by (cluster, job_namespace, framework, job_name) (1,
          job_name:training_job_problem:lasting{problem="node_fault"} * 11
          or job_name:training_job_problem:lasting{problem="finished_but_running"} * 10
          or job_name:training_job_problem:lasting{problem="crash_looping"} * 9
          or job_name:training_job_problem:lasting{problem="restart_looping"} * 8
          or job_name:training_job_problem:lasting{problem="partial"} * 7
          or job_name:training_job_problem:lasting{problem="leftover_pods"} * 6
          or job_name:training_job_problem:lasting{problem="not_stopping"} * 5
          or job_name:training_job_problem:lasting{problem="not_starting"} * 4
          or job_name:training_job_problem:lasting{problem="not_admitted"} * 3
          or job_name:training_job_problem:lasting{problem="unreconciled"} * 2
          or job_name:training_job_problem:lasting
        ), 1)
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: warning
    - alert: TrainingLargeJobStuck
      annotations:
        description: 'The job has had a problem for 10 minutes or more. {{ with printf `topk(1, max by (resource) (max_over_time(training_job_accelerators{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[3m])))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}It holds {{ . | first | value | printf "%.6g" }} of {{ . | first | label "resource" }}. {{ end }}{{ with printf `topk(3, count by (cluster, job_node) (training_job_pod_info{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}) and on (cluster, job_node) label_replace(training_node_fault, "job_node", "$1", "failed_node", "(.+)"))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}Faulty nodes: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "job_node" }}{{ end }}. {{ else }}{{ with printf `topk(1, training_job_incident_timestamp_seconds{failed_node!="",cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q})` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}It last lost a replica on node {{ . | first | label "failed_node" }}. {{ else }}{{ with printf `sort_desc(topk(3, count by (cluster, job_node) (training_job_pod_info{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q})))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}Its nodes include {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "job_node" }}{{ end }}. {{ end }}{{ end }}{{ end }}To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ $labels.job_name }}'
        runbook: docs/runbook.md#traininglargejobstuck
        summary: 'Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} holds {{ $value }} accelerators, and is stuck{{ with printf `sort_desc(topk by (problem) (1, count_over_time(job_name:training_job_problem:max{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[13m]) and max_over_time(job_name:training_job_problem:max{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[3m])))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "problem" }} ({{ . | label "reason" }}){{ end }}{{ end }}.'
      expr: |-
        max by (cluster, job_namespace, framework, job_name) (job_name:training_job_whole_devices:max) >= 64
        and (
          group by (cluster, job_namespace, framework, job_name) (max_over_time(job_name:training_job_problem:max{reason!~"ContainerCreating|PodInitializing|SchedulingGated|Schedulable|Unscheduled|Pending|NotReady|StillSuspended"}[3m]))
          and count_over_time(group by (cluster, job_namespace, framework, job_name) (job_name:training_job_problem:max{reason!~"ContainerCreating|PodInitializing|SchedulingGated|Schedulable|Unscheduled|Pending|NotReady|StillSuspended"})[13m:1m]) >= 10
          or group by (cluster, job_namespace, framework, job_name) (max_over_time(job_name:training_job_problem:max[3m]))
          and count_over_time(group by (cluster, job_namespace, framework, job_name) (job_name:training_job_problem:max)[40m:1m]) >= 30
        )
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: critical
    - alert: TrainingJobsStuckHoldingAccelerators
      annotations:
        description: 'No other job can use these accelerators. To see the jobs, run: kubectl training inspect -n {{ $labels.job_namespace }}'
        runbook: docs/runbook.md#trainingjobsstuckholdingaccelerators
        summary: Stuck training jobs in {{ $labels.job_namespace }} hold {{ $value }} of {{ $labels.resource }}.
      expr: |-
        sum by (cluster, job_namespace, resource) (job_name:training_job_accelerators:max and on (cluster, job_namespace, framework, job_name) job_name:training_job_problem:lasting)
        and sum by (cluster, job_namespace, resource) (job_name:training_job_whole_devices:max and on (cluster, job_namespace, framework, job_name) job_name:training_job_problem:lasting)
        >= 8
      for: 10m
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: warning
    - expr: |-
        max by (cluster, job_namespace, job_pod, gpu, GPU_I_ID) (
          label_replace(label_replace(label_replace(label_replace(
            label_replace(max_over_time(DCGM_FI_DEV_MEM_COPY_UTIL{GPU_I_ID=""}[2m]) / 100, "reading", "0", "", "")
            or label_replace(max_over_time(DCGM_FI_DEV_MEMORY_UTIL_RATIO{GPU_I_ID=""}[2m]) / 1, "reading", "1", "", "")
            or label_replace(max_over_time(DCGM_FI_PROF_DRAM_ACTIVE[2m]) / 1, "reading", "2", "", "")
            or label_replace(max_over_time(DCGM_FI_PROF_DRAM_UTIL_RATIO[2m]) / 1, "reading", "3", "", "")
          , "job_namespace", "$1", "namespace", "(.+)")
          , "job_pod", "$1", "pod", "(.+)")
          , "job_namespace", "$1", "exported_namespace", "(.+)")
          , "job_pod", "$1", "exported_pod", "(.+)")
        )
        * on (cluster, job_namespace, job_pod) group_left (framework, job_name) topk by (cluster, job_namespace, job_pod) (1, group by (cluster, job_namespace, framework, job_name, job_pod) (training_job_pod_info))
      record: job_pod:training_job_gpu_memory_activity:max
    - expr: |-
        max by (cluster, job_namespace, framework, job_name) (job_name:training_job_accelerators:max)
        < 2 * count by (cluster, job_namespace, framework, job_name) (job_pod:training_job_gpu_memory_activity:max and job_pod:training_job_gpu_memory_activity:max offset 30m)
        and on (cluster, job_namespace, framework, job_name) max by (cluster, job_namespace, framework, job_name) (max_over_time(job_pod:training_job_gpu_memory_activity:max[30m])) <= 0.01
        and on (cluster, job_namespace, framework, job_name) max_over_time(training_job_state{state="running"}[3m])
        unless on (cluster, job_namespace, framework, job_name) job_name:training_job_problem:lasting
      record: job_name:training_job_accelerators:hung
    - alert: TrainingJobHung
      annotations:
        description: 'It may hang in a collective operation, or wait for data. {{ with printf `topk(1, max by (resource) (max_over_time(training_job_accelerators{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[3m])))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}It holds {{ . | first | value | printf "%.6g" }} of {{ . | first | label "resource" }}. {{ end }}To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ $labels.job_name }}'
        runbook: docs/runbook.md#trainingjobhung
        summary: Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} runs, and its GPUs have not moved memory for 30 minutes.
      expr: job_name:training_job_accelerators:hung
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: warning
    - alert: TrainingJobWaitingLong
      annotations:
        description: '{{ with printf `topk(1, max by (resource) (max_over_time(training_job_requested_accelerators{cluster=%[1]q,job_namespace=%[2]q,framework=%[3]q,job_name=%[4]q}[3m])))` (or $labels.cluster "") (or $labels.job_namespace "") (or $labels.framework "") (or $labels.job_name "") | query }}It asks for {{ . | first | value | printf "%.6g" }} of {{ . | first | label "resource" }}. {{ end }}To see why, run: kubectl training explain -n {{ $labels.job_namespace }} {{ $labels.job_name }}'
        runbook: docs/runbook.md#trainingjobwaitinglong
        summary: Training job {{ $labels.job_namespace }}/{{ $labels.job_name }} has been queued for {{ $value | humanizeDuration }}.
      expr: time() - max by (cluster, job_namespace, framework, job_name) (max_over_time(training_job_waiting_since_timestamp_seconds[3m])) > 24 * 3600
      labels:
        namespace: '{{ $labels.job_namespace }}'
        severity: info
    - alert: TrainingNodeFaulty
      annotations:
        description: 'For the fault and the jobs on the node, run: kubectl training nodes'
        runbook: docs/runbook.md#trainingnodefaulty
        summary: 'Node {{ $labels.failed_node }} has been faulty for 30 minutes{{ with printf `group by (reason) (max_over_time(training_node_fault{cluster=%[1]q,failed_node=%[2]q}[3m]))` (or $labels.cluster "") (or $labels.failed_node "") | query }}: {{ range $n, $one := . }}{{ if $n }}, {{ end }}{{ . | label "reason" }}{{ end }}{{ end }}.'
      expr: max by (cluster, failed_node) (max_over_time(training_node_fault[3m])) == 1
      for: 30m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingNodeSuspect
      annotations:
        description: 'For the evidence, the jobs that it hit and the accelerator-hours that they lost, run: kubectl training nodes'
        runbook: docs/runbook.md#trainingnodesuspect
        summary: Node {{ $labels.failed_node }} breaks far more training runs than its share, or its faults repeat.
      expr: max by (cluster, failed_node) (max_over_time(training_node_suspect[3m])) == 1
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
  - interval: 1m
    name: training-job-exporter
    rules:
    - expr: vector(1)
      record: cluster:training_job_rules:loaded
    - expr: |-
        sum by (cluster) (max by (cluster, resource, model, capacity, use) (training_accelerators{use=~"jobs|other"}))
        or sum by (cluster) (max by (cluster, job_namespace, framework, job_name, resource) (training_job_accelerators))
        or sum by (cluster) (0 * training_jobs_current)
      record: cluster:training_accelerators:held
    - expr: max by (cluster, namespace, job, kind) (training_exporter_history_gaps_total unless ignoring (kind) training_exporter_leader == 0)
      record: kind:training_exporter_history_gaps:max
    - alert: TrainingExporterDown
      annotations:
        description: No replica has been scraped for five minutes. Jobs are still counted if the exporter runs, but nobody is told.
        runbook: docs/runbook.md#trainingexporterdown
        summary: Prometheus gets no metrics from training-job-exporter, so its job alerts cannot fire.
      expr: |-
        absent(training_exporter_leader)
        or (
          max by (cluster, namespace, job) (max_over_time(training_exporter_leader[1h]))
          unless on (cluster, namespace, job) training_exporter_leader
          and on () training_exporter_leader
        )
      for: 5m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: critical
    - alert: TrainingExporterNoLeader
      annotations:
        description: Replicas run, but none serves job series. Jobs that come and go meanwhile may be missed.
        runbook: docs/runbook.md#trainingexporternoleader
        summary: No replica of {{ $labels.job }} holds the Lease, so no job is being counted.
      expr: max by (cluster, namespace, job) (training_exporter_leader) == 0
      for: 5m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: critical
    - alert: TrainingExporterCommitsStalled
      annotations:
        description: Changes are kept in memory, and are shown once the ledger can be written. The log says why it cannot.
        runbook: docs/runbook.md#trainingexportercommitsstalled
        summary: '{{ $labels.job }} has been unable to commit for {{ $value | humanizeDuration }}, so its counters stand still.'
      expr: max by (cluster, namespace, job) (training_exporter_ledger_pending_seconds) > 120
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: critical
    - alert: TrainingExporterWatchBroken
      annotations:
        description: Objects of this kind cannot be read, so their jobs are neither counted nor judged. The status page has the error.
        runbook: docs/runbook.md#trainingexporterwatchbroken
        summary: The {{ $labels.kind }} watch of {{ $labels.job }} is {{ $labels.status }}.
      expr: max by (cluster, namespace, job, kind, status) (training_exporter_watch_status{status=~"forbidden|failing"}) == 1
      for: 10m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterWatchStale
      annotations:
        description: The watch reports no error, but gets no answer either, so counts and problems may be out of date.
        runbook: docs/runbook.md#trainingexporterwatchstale
        summary: '{{ $labels.job }} has heard nothing of {{ $labels.kind }} for {{ $value | humanizeDuration }}.'
      expr: time() - max by (cluster, namespace, job, kind) (training_exporter_last_sync_timestamp_seconds) > 300
      for: 5m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterLedgerNearlyFull
      annotations:
        description: The ledger grows with the unfinished jobs. Once it is full, every counter stands still.
        runbook: docs/runbook.md#trainingexporterledgernearlyfull
        summary: The ledger of {{ $labels.job }} is at {{ $value | humanizePercentage }} of what a ConfigMap holds.
      expr: max by (cluster, namespace, job) (training_exporter_ledger_bytes) / 1048576 > 0.75
      for: 10m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterLedgerNew
      annotations:
        description: The counters have started again from the jobs that exist. A backup of the ConfigMap can bring the totals back.
        runbook: docs/runbook.md#trainingexporterledgernew
        summary: '{{ $labels.job }} has started a new ledger. Unless it was just installed or reset, its totals were lost.'
      expr: time() - max by (cluster, namespace, job) (training_exporter_ledger_created_timestamp_seconds) < 1800
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterMeterBehind
      annotations:
        description: No hours are being billed. Jobs are still counted. The log says what the meter waits for.
        runbook: docs/runbook.md#trainingexportermeterbehind
        summary: The accelerator time of {{ $labels.job }} is {{ $value | humanizeDuration }} off the API server's clock.
      expr: abs(max by (cluster, namespace, job) (training_exporter_meter_lag_seconds)) > 600
      for: 5m
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterUpdateRefused
      annotations:
        description: This is a bug in the exporter, which the log names. Jobs are still counted, but hours, causes or history may be missing.
        runbook: docs/runbook.md#trainingexporterupdaterefused
        summary: The ledger of {{ $labels.job }} has refused an update of its {{ $labels.subject }}.
      expr: max by (cluster, namespace, job, subject) (training_exporter_ledger_refused_postings_total) > min by (cluster, namespace, job, subject) (min_over_time(training_exporter_ledger_refused_postings_total[1h]))
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: warning
    - alert: TrainingExporterHistoryGap
      annotations:
        description: Jobs that came and went during the gap are not counted, so counts for that time may be low.{{ with printf `last_over_time((cluster:training_accelerators:held and max by (cluster) (kind:training_exporter_history_gaps:max{cluster=%[1]q,namespace=%[2]q,job=%[3]q,kind=%[4]q}) < %[5]v)[1d:1m]) > 0` (or $labels.cluster "") (or $labels.namespace "") (or $labels.job "") (or $labels.kind "") $value | query }} When it began, {{ . | first | value | printf "%.6g" }} accelerators were held.{{ end }}
        runbook: docs/runbook.md#trainingexporterhistorygap
        summary: '{{ $labels.job }} could not resume its watch of {{ $labels.kind }} where it had stopped.'
      expr: |-
        kind:training_exporter_history_gaps:max > min_over_time(kind:training_exporter_history_gaps:max[30m])
        or kind:training_exporter_history_gaps:max > last_over_time(kind:training_exporter_history_gaps:max[1d] offset 30m)
      labels:
        namespace: '{{ or $labels.namespace "training-job-exporter" }}'
        severity: info
---
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-scraper
  namespace: training-job-exporter
  annotations:
    kubernetes.io/service-account.name: training-job-exporter-scraper
---
apiVersion: v1
kind: ServiceAccount
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-scraper
  namespace: training-job-exporter
automountServiceAccountToken: false
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
spec:
  namespaceSelector:
    matchNames:
    - training-job-exporter
  selector:
    matchLabels:
      app.kubernetes.io/name: training-job-exporter
      app.kubernetes.io/instance: training-job-exporter
  endpoints:
  - port: metrics
    interval: 30s
    metricRelabelings:
    - sourceLabels:
      - __name__
      regex: training_(?:jobs|other|operator_jobs)_.+
      action: replace
      targetLabel: instance
      replacement: training-job-exporter
    - sourceLabels:
      - __name__
      regex: training_(?:jobs|other|operator_jobs)_.+
      action: replace
      targetLabel: pod
      replacement: ''
    authorization:
      credentials:
        name: training-job-exporter-scraper
        key: token
    scheme: https
    tlsConfig:
      insecureSkipVerify: true
