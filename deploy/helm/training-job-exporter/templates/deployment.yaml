{{- $scheme := include "exporter.scheme" . | upper -}}
{{- $volumes := .Values.extraVolumes -}}
{{- $mounts := .Values.extraVolumeMounts -}}
{{- with .Values.tls.secretName -}}
{{- $volumes = prepend $volumes (dict "name" "tls" "secret" (dict "secretName" .)) -}}
{{- $mounts = prepend $mounts (dict "name" "tls" "mountPath" "/tls" "readOnly" true) -}}
{{- end -}}
{{- if .Values.prices -}}
{{- $volumes = append $volumes (dict "name" "prices" "configMap" (dict "name" (print (include "exporter.fullname" .) "-prices"))) -}}
{{- $mounts = append $mounts (dict "name" "prices" "mountPath" "/prices" "readOnly" true) -}}
{{- end -}}
{{- /* By its pod's UID a restarted container takes its Lease back. At its address a standby asks the leader for pages. */ -}}
{{- $env := list -}}
{{- range $name, $field := dict "POD_UID" "metadata.uid" "POD_IP" "status.podIP" -}}
{{- $given := false -}}
{{- range $.Values.extraEnv }}{{ $given = or $given (eq .name $name) }}{{ end -}}
{{- if not $given }}{{ $env = append $env (dict "name" $name "valueFrom" (dict "fieldRef" (dict "fieldPath" $field))) }}{{ end -}}
{{- end -}}
{{- /* With this token, which opens nothing but the exporter, a standby asks the leader for its pages. */ -}}
{{- if eq .Values.auth.mode "kubernetes" -}}
{{- $token := dict "serviceAccountToken" (dict "audience" "training-job-exporter" "path" "token") -}}
{{- $volumes = append $volumes (dict "name" "standby-token" "projected" (dict "sources" (list $token))) -}}
{{- $mounts = append $mounts (dict "name" "standby-token" "mountPath" "/var/run/secrets/training-job-exporter" "readOnly" true) -}}
{{- $env = append $env (dict "name" "STANDBY_TOKEN_FILE" "value" "/var/run/secrets/training-job-exporter/token") -}}
{{- end -}}
{{- /* Kubernetes would wait for 5 minutes, and the API server remembers 75 s. The first toleration that matches counts. */ -}}
{{- $tolerations := default list .Values.tolerations -}}
{{- range $taint := list "node.kubernetes.io/unreachable" "node.kubernetes.io/not-ready" -}}
{{- $named := false -}}
{{- range $.Values.tolerations }}{{ $named = or $named (and (eq (toString .key) $taint) (has .effect (list nil "" "NoExecute"))) }}{{ end -}}
{{- if not $named -}}
{{- $tolerations = prepend $tolerations (dict "key" $taint "operator" "Exists" "effect" "NoExecute" "tolerationSeconds" 30) -}}
{{- end -}}
{{- end -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "exporter.metadata" (list . dict) | nindent 2 }}
spec:
  replicas: {{ .Values.replicaCount }}
  selector:
    matchLabels:
      {{- include "exporter.selectorLabels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (include "exporter.labels" . | fromYaml) .Values.podLabels | toYaml | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "exporter.serviceAccountName" . }}
      securityContext:
        {{- toYaml .Values.podSecurityContext | nindent 8 }}
      containers:
        - name: exporter
          image: {{ include "exporter.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - --leader-elect
            - --state-namespace={{ .Release.Namespace }}
            - --state-name={{ include "exporter.stateName" . }}
            - --commit-interval={{ .Values.commitInterval }}
            - --per-job-metrics={{ .Values.perJobMetrics }}
            - --log.level={{ .Values.log.level }}
            - --log.format={{ .Values.log.format }}
            {{- with .Values.namespaces }}
            - --namespaces={{ join "," . }}
            {{- end }}
            {{- with .Values.jobLabels }}
            - {{ printf "--job-labels=%s" (join "," .) | quote }}
            {{- end }}
            {{- if ne (join "," .Values.kinds) "all" }}
            - --kinds={{ join "," .Values.kinds }}
            {{- end }}
            - --usage-configmaps={{ int .Values.usageConfigMaps }}
            {{- with .Values.clusterName }}
            - {{ printf "--cluster-name=%s" . | quote }}
            {{- end }}
            {{- if .Values.prices }}
            - --prices=/prices/prices.yaml
            {{- end }}
            {{- with .Values.userKeys }}
            - {{ printf "--user-keys=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.costLabels }}
            - {{ printf "--cost-labels=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.accelerators }}
            - {{ printf "--accelerators=%s" (join "," .) | quote }}
            {{- end }}
            {{- with .Values.nodeFaults }}
            - {{ printf "--node-faults=%s" (join "," .) | quote }}
            {{- end }}
            {{- if .Values.history }}
            - --history
            {{- end }}
            {{- with .Values.podMetrics }}
            - --pod-metrics{{ if kindIs "string" . }}={{ . }}{{ end }}
            {{- end }}
            {{- if eq .Values.auth.mode "none" }}
            - --web.auth=none
            {{- else if eq $scheme "HTTP" }}
            - --web.tls=off
            {{- end }}
            {{- if not .Values.watchPods }}
            - --no-pods
            {{- end }}
            {{- if .Values.operatorMetricNames }}
            - --operator-metric-names
            {{- end }}
            {{- if .Values.tls.secretName }}
            - --web.tls-cert-file=/tls/tls.crt
            - --web.tls-key-file=/tls/tls.key
            {{- end }}
            {{- range .Values.extraArgs }}
            - {{ quote . }}
            {{- end }}
          env:
            {{- toYaml (concat $env (default list .Values.extraEnv)) | nindent 12 }}
          ports:
            - name: metrics
              containerPort: 8080
          livenessProbe:
            httpGet: {path: /healthz, port: metrics, scheme: {{ $scheme }}}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics, scheme: {{ $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            {{- toYaml .Values.resources | nindent 12 }}
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          {{- with $mounts }}
          volumeMounts:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      {{- with $volumes }}
      volumes:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      tolerations:
        {{- toYaml $tolerations | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "priorityClassName" "nodeSelector" "affinity" "topologySpreadConstraints" }}
      {{- with get $.Values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- if not .Values.topologySpreadConstraints }}
      # Unlike the affinity, this ignores the pods that a rollout replaces. Neither keeps a pod from being scheduled.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              {{- include "exporter.selectorLabels" . | nindent 14 }}
      {{- end }}
      {{- if not .Values.affinity }}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    {{- include "exporter.selectorLabels" . | nindent 20 }}
      {{- end }}
