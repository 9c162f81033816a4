# Written by ./dev generate from the Helm chart. Do not edit.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  - tfjobs
  - xgboostjobs
  - paddlejobs
  - jaxjobs
  - mxjobs
  - mpijobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch.volcano.sh
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.x-k8s.io
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - training-job-history
  verbs:
  - get
  - create
  - update
  - patch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ''
  resources:
  - nodes
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceslices
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - namespaces
  resourceNames:
  - kube-system
  verbs:
  - list
- apiGroups:
  - apiextensions.k8s.io
  resources:
  - customresourcedefinitions
  resourceNames:
  - pytorchjobs.kubeflow.org
  - tfjobs.kubeflow.org
  - xgboostjobs.kubeflow.org
  - paddlejobs.kubeflow.org
  - jaxjobs.kubeflow.org
  - mxjobs.kubeflow.org
  - mpijobs.kubeflow.org
  - trainjobs.trainer.kubeflow.org
  - jobsets.jobset.x-k8s.io
  - jobs.batch.volcano.sh
  - rayjobs.ray.io
  verbs:
  - get
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - clusterqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - queues
  verbs:
  - get
  - list
  - watch
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
    rbac.authorization.k8s.io/aggregate-to-view: 'true'
  name: training-job-exporter-view
rules:
- apiGroups:
  - kubeflow.org
  resources:
  - pytorchjobs
  - tfjobs
  - xgboostjobs
  - paddlejobs
  - jaxjobs
  - mxjobs
  - mpijobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - trainer.kubeflow.org
  resources:
  - trainjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - jobset.x-k8s.io
  resources:
  - jobsets
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch.volcano.sh
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayjobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ray.io
  resources:
  - rayclusters
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - batch
  resources:
  - jobs
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - pods
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - events
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - workloads
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.volcano.sh
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - scheduling.x-k8s.io
  resources:
  - podgroups
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - resource.k8s.io
  resources:
  - resourceclaims
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - kueue.x-k8s.io
  resources:
  - localqueues
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - training-job-history
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-reviews
rules:
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- nonResourceURLs:
  - /training-job-exporter/training-job-exporter/training-job-exporter/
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
  name: training-job-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: training-job-exporter
subjects:
- kind: ServiceAccount
  name: training-job-exporter
  namespace: training-job-exporter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-reviews
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: training-job-exporter-reviews
subjects:
- kind: ServiceAccount
  name: training-job-exporter
  namespace: training-job-exporter
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: training-job-exporter
      app.kubernetes.io/instance: training-job-exporter
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: training-job-exporter
        app.kubernetes.io/name: training-job-exporter
        app.kubernetes.io/version: 0.4.0
    spec:
      serviceAccountName: training-job-exporter
      securityContext:
        runAsGroup: 65532
        runAsNonRoot: true
        runAsUser: 65532
        seccompProfile:
          type: RuntimeDefault
      containers:
      - name: exporter
        image: training-job-exporter:0.4.0
        imagePullPolicy: IfNotPresent
        args:
        - --leader-elect
        - --state-namespace=training-job-exporter
        - --state-name=training-job-exporter
        - --commit-interval=5s
        - --per-job-metrics=active
        - --log.level=info
        - --log.format=text
        - --usage-configmaps=8
        - --history
        - --pod-metrics=accelerators
        env:
        - name: POD_IP
          valueFrom:
            fieldRef:
              fieldPath: status.podIP
        - name: POD_UID
          valueFrom:
            fieldRef:
              fieldPath: metadata.uid
        - name: STANDBY_TOKEN_FILE
          value: /var/run/secrets/training-job-exporter/token
        ports:
        - name: metrics
          containerPort: 8080
        livenessProbe:
          httpGet:
            path: /healthz
            port: metrics
            scheme: HTTPS
          timeoutSeconds: 5
        readinessProbe:
          httpGet:
            path: /readyz
            port: metrics
            scheme: HTTPS
          periodSeconds: 5
          timeoutSeconds: 5
        resources:
          limits:
            memory: 384Mi
          requests:
            cpu: 30m
            memory: 128Mi
        terminationMessagePolicy: FallbackToLogsOnError
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop:
            - ALL
        volumeMounts:
        - mountPath: /var/run/secrets/training-job-exporter
          name: standby-token
          readOnly: true
      volumes:
      - name: standby-token
        projected:
          sources:
          - serviceAccountToken:
              audience: training-job-exporter
              path: token
      tolerations:
      - effect: NoExecute
        key: node.kubernetes.io/not-ready
        operator: Exists
        tolerationSeconds: 30
      - effect: NoExecute
        key: node.kubernetes.io/unreachable
        operator: Exists
        tolerationSeconds: 30
      topologySpreadConstraints:
      - topologyKey: kubernetes.io/hostname
        maxSkew: 1
        whenUnsatisfiable: ScheduleAnyway
        matchLabelKeys:
        - pod-template-hash
        labelSelector:
          matchLabels:
            app.kubernetes.io/name: training-job-exporter
            app.kubernetes.io/instance: training-job-exporter
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
          - weight: 100
            podAffinityTerm:
              topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: training-job-exporter
                  app.kubernetes.io/instance: training-job-exporter
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: training-job-exporter
      app.kubernetes.io/instance: training-job-exporter
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-state
  namespace: training-job-exporter
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - training-job-exporter
  - training-job-exporter-statements
  - training-job-exporter-usage-00
  - training-job-exporter-usage-01
  - training-job-exporter-usage-02
  - training-job-exporter-usage-03
  - training-job-exporter-usage-04
  - training-job-exporter-usage-05
  - training-job-exporter-usage-06
  - training-job-exporter-usage-07
  verbs:
  - get
  - create
  - update
  - patch
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  resourceNames:
  - training-job-exporter
  verbs:
  - get
  - create
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-billing
  namespace: training-job-exporter
rules:
- apiGroups:
  - ''
  resources:
  - configmaps
  resourceNames:
  - training-job-exporter
  - training-job-exporter-statements
  - training-job-exporter-usage-00
  - training-job-exporter-usage-01
  - training-job-exporter-usage-02
  - training-job-exporter-usage-03
  - training-job-exporter-usage-04
  - training-job-exporter-usage-05
  - training-job-exporter-usage-06
  - training-job-exporter-usage-07
  verbs:
  - get
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
  name: training-job-exporter-state
  namespace: training-job-exporter
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: training-job-exporter-state
subjects:
- kind: ServiceAccount
  name: training-job-exporter
  namespace: training-job-exporter
---
apiVersion: v1
kind: Service
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/version: 0.4.0
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/instance: training-job-exporter
  ports:
  - name: metrics
    port: 8080
    targetPort: metrics
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: training-job-exporter
  namespace: training-job-exporter
  labels:
    app.kubernetes.io/name: training-job-exporter
    app.kubernetes.io/instance: training-job-exporter
    app.kubernetes.io/version: 0.4.0
