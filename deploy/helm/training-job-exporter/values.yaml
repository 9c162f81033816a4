image:
  # The chart of a release names its own image. In a clone, build one as docs/install.md describes, and name it here.
  repository: ""
  # Default: the chart's appVersion, unless there is a digest.
  tag: ""
  # Such as sha256:0123...
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# The name of your kube-prometheus-stack release. It turns on serviceMonitor, prometheusRule and dashboards, with
# the label that the stack selects by. `enabled: false` keeps one of them off.
kubePrometheusStack: ""

# Default: the release's name, with the chart's added unless it is already part of it.
fullnameOverride: ""

# Added to every object.
commonLabels: {}

# One replica leads and the others stand by. More than one also get a PodDisruptionBudget. A lone replica whose node
# dies is away for longer than the API server remembers, which leaves a gap in the totals.
replicaCount: 2

# Watch jobs only in these namespaces, with a Role in each. Empty for all. With auth.mode none as well, there is no
# ClusterRole, so a namespace's admin can install the chart. No Nodes are then read, and the Roles name only the
# kinds that the cluster has.
namespaces: []
# Any of kubeflow, batch, jobset, ray and volcano, or all. The chart grants the rights for just these.
kinds: [all]
# The name of the ledger's ConfigMap and of the Lease. A new name starts a new ledger. Default: the full name.
stateName: ""
commitInterval: 5s
# Without pods there are no problems, running replicas or held accelerators, and most causes are unknown.
watchPods: true
# active, all or none.
perJobMetrics: active
# Job labels to copy to training_job_info.
jobLabels: []
# Labels of jobs, pods or Namespaces, such as a team, to split held accelerator time by.
costLabels: []
# Annotations or labels that name a job's user, before those that are known.
userKeys: []
# The cluster's name on bills and in exports.
clusterName: ""
# Prices for the page /usage, in the shape of a price file. For example:
#   {currency: USD, prices: [{model: H100, hour: 4.00}]}
prices: {}
# How many ConfigMaps of up to 1 MiB keep recent hours by job and day. The months' sums need none.
usageConfigMaps: 8
# A CronJob that exports the closed pages, and uploads them with rclone. The exporter itself gets no credentials.
export:
  # An rclone path, such as bills:bucket/folder. Empty for no CronJob.
  destination: ""
  # An image that has rclone. Empty for rclone's own, rclone/rclone:1.73.
  image: ""
  # A Secret whose keys become rclone's environment, such as RCLONE_CONFIG_BILLS_TYPE.
  secretName: ""
  # For a cloud's workload identity.
  serviceAccountAnnotations: {}
  # In UTC.
  schedule: 20 0 * * *
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 512Mi}
# Further names of accelerators, and after a -, names to leave out.
accelerators: []
# Further conditions that make a node faulty, such as GPUMissing=True.
nodeFaults: []
# Keep each job's summary for 30 days, in the ConfigMap training-job-history of its own namespace.
history: true
# Which pods get the series training_job_pod_info, by which hung jobs are found: accelerators for those that hold
# some, true for all, or false.
podMetrics: accelerators
# Also serve the five counters under the operator's names. Its own must then be dropped.
operatorMetricNames: false
log:
  level: info
  format: text
extraArgs: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
extraContainers: []

# docs/performance.md has the measurements behind these.
resources:
  requests:
    cpu: 30m
    memory: 128Mi
  limits:
    memory: 384Mi

serviceAccount:
  create: true
  # Default: the full name.
  name: ""
  annotations: {}
rbac:
  create: true
  # Let whoever has the role `view` in a namespace read what `explain` does there. Not with `namespaces`.
  aggregateToView: true
  # Who sends the bills, as RBAC subjects. They get the Role <full name>-billing, which is all that `report` needs.
  billingSubjects: []
  # What may be read besides jobs and pods. Without one, reasons are less exact.
  evidence:
    events: true
    # The batch Jobs inside TrainJobs and MPIJobs, on which a quota's refusal is reported.
    jobs: true
    # Kueue's, and its queues.
    workloads: true
    # Volcano's and scheduler-plugins'.
    podGroups: true
    # Without them, devices from Dynamic Resource Allocation are not metered.
    resourceClaims: true
    # With their ResourceSlices. Without them, there are no models, capacity or node faults.
    nodes: true

service:
  type: ClusterIP
  port: 8080
  # None makes it headless.
  clusterIP: ""
  # With the type NodePort. Default: any.
  nodePort: null
  labels: {}
  annotations: {}

podAnnotations: {}
podLabels: {}
# Set the user and the group to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  seccompProfile:
    type: RuntimeDefault
priorityClassName: ""
nodeSelector: {}
# A node that is not ready or unreachable is tolerated for 30 s, unless one of these names its taint.
tolerations: []
# Default: replicas prefer different nodes.
affinity: {}
# Default: the replicas of one rollout are spread over the nodes.
topologySpreadConstraints: []

tls:
  # A kubernetes.io/tls Secret. If set, every route is HTTPS, and a renewal is picked up.
  secretName: ""
  # Without one, tokens are protected by a certificate that the exporter makes. Turn it off where a mesh encrypts.
  selfSigned: true

auth:
  # With kubernetes, /metrics and the pages need a bearer token whose user may get /metrics or /. With none, they are open.
  mode: kubernetes
  # Who else is given that right, as RBAC subjects. The ServiceMonitor needs no entry.
  readers: []

serviceMonitor:
  # Default: on with kubePrometheusStack.
  enabled: null
  # Default: the release's namespace.
  namespace: ""
  # What your Prometheus selects by, such as `release: kube-prometheus-stack`.
  labels: {}
  interval: 30s
  # Default: Prometheus's.
  scrapeTimeout: ""
  relabelings: []
  # They follow the chart's own, which give stored series a constant instance and no pod.
  metricRelabelings: []
  # With auth.mode kubernetes: a Secret's name and key that hold the token. Default: that of an account which may
  # only scrape this exporter. Without rbac.create, Prometheus's own, unless the TLS is not verified.
  tokenSecret: {}
  # With tls.secretName. Default: trust the Secret's ca.crt, and expect the name <full name>.<namespace>.svc.
  # A monitor in another namespace gets a copy of that ca.crt at each install and upgrade.
  tlsConfig: {}

prometheusRule:
  # Default: on with kubePrometheusStack.
  enabled: null
  # Default: the release's namespace.
  namespace: ""
  # What your Prometheus selects by.
  labels: {}
  # Added to every alert, for routing.
  alertLabels: {}
  # Where you serve docs/runbook.md. If set, every alert gets a runbook_url.
  runbookUrl: ""
  # Where you serve Grafana. If set, the alerts about jobs get a dashboard_url.
  grafanaUrl: ""
  # Where you serve the exporter's pages. If set, every alert gets a page_url: of its job, namespace or node.
  pagesUrl: ""
  # By an alert's name: its own severity, and further labels and annotations. For example:
  #   TrainingJobStuck: {severity: info, labels: {team: ml}, annotations: {owner: platform}}
  alerts: {}
  # The names of alerts to leave out.
  disabled: []
  # TrainingJobFailureRateHigh: in the last hour at least minFailures jobs failed, more than ratio of those finished.
  failureRate:
    minFailures: 5
    ratio: 0.25
    for: 5m
    # By a namespace's name: its own ratio or minFailures, or `enabled: false`, which also turns off
    # TrainingJobsKeepFailing. For example:
    #   sweeps: {ratio: 0.6}
    namespaces: {}
  # TrainingJobsKeepFailing: this many jobs of one namespace and framework have failed since the last success.
  keepFailing:
    failures: 5
    for: 15m
  # A job is stuck once it has had a problem for `minutes`, out of a window a third longer.
  stuck:
    minutes: 30
    # How many whole devices the stuck jobs of a namespace must hold for an alert of its own.
    accelerators: 8
  # TrainingJobsFailingEverywhere: in the last hour, more than ratio of the finished jobs failed, in the cluster and in
  # this many namespaces, and at least minFailures in all.
  failingEverywhere:
    minFailures: 10
    namespaces: 3
    ratio: 0.5
    for: 5m
  # TrainingLargeJobStuck: a job that holds this many whole devices has had a problem for this many minutes.
  largeJob:
    accelerators: 64
    minutes: 10
    # Instead, if it is only at a routine step of its start, such as ContainerCreating.
    startMinutes: 30
  # TrainingJobHung: for this many minutes, no GPU of a job has used its memory for more than this share of the time.
  hung:
    minutes: 30
    memoryActivity: 0.01
  # TrainingJobWaitingLong.
  waiting:
    hours: 24

# A ConfigMap of the dashboards, for Grafana's sidecar. They need the rules, and take their thresholds from above.
dashboards:
  # Default: on with kubePrometheusStack.
  enabled: null
  include: [overview, jobs, cost, health]
  labels:
    grafana_dashboard: "1"
  annotations: {}
  # Default: the release's namespace.
  namespace: ""

networkPolicy:
  enabled: false
  # Who may connect besides the replicas, as NetworkPolicy peers. Outgoing connections are not limited.
  from:
    - namespaceSelector:
        matchLabels:
          kubernetes.io/metadata.name: monitoring
