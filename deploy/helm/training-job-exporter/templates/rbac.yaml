{{- /* A role and its binding. Takes the root context, a name, a namespace (empty for the cluster), rules, and perhaps other subjects. */ -}}
{{- define "exporter.grant" }}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "exporter.labels" .root | fromYaml) }}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- .rules | trim | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ .name }}
subjects:
  {{- with .subjects }}
  {{- toYaml . | nindent 2 }}
  {{- else }}
  - kind: ServiceAccount
    name: {{ include "exporter.serviceAccountName" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
  {{- end }}
{{- end }}

{{- define "exporter.read" }}
- apiGroups: [{{ first . | quote }}]
  resources: [{{ rest . | join ", " }}]
  verbs: [get, list, watch]
{{- end }}

{{- define "exporter.readRules" }}
{{- $kinds := ternary (list "kubeflow" "batch" "jobset" "ray" "volcano") .Values.kinds (has "all" .Values.kinds) }}
{{- $pods := .Values.watchPods }}
{{- $evidence := ternary .Values.rbac.evidence dict $pods }}
{{- if has "kubeflow" $kinds }}
{{- include "exporter.read" (list "kubeflow.org" "pytorchjobs" "tfjobs" "xgboostjobs" "paddlejobs" "jaxjobs" "mxjobs" "mpijobs") }}
{{- include "exporter.read" (list "trainer.kubeflow.org" "trainjobs") }}
{{- end }}
{{- if or (has "kubeflow" $kinds) (has "jobset" $kinds) }}{{ include "exporter.read" (list "jobset.x-k8s.io" "jobsets") }}{{ end }}
{{- if has "volcano" $kinds }}{{ include "exporter.read" (list "batch.volcano.sh" "jobs") }}{{ end }}
{{- if has "ray" $kinds }}{{ include "exporter.read" (list "ray.io" "rayjobs") }}{{ end }}
{{- if and $pods (has "ray" $kinds) }}{{ include "exporter.read" (list "ray.io" "rayclusters") }}{{ end }}
{{- if or (has "batch" $kinds) $evidence.jobs }}{{ include "exporter.read" (list "batch" "jobs") }}{{ end }}
{{- if $pods }}{{ include "exporter.read" (list "" "pods") }}{{ end }}
{{- if $evidence.events }}{{ include "exporter.read" (list "" "events") }}{{ end }}
{{- if $evidence.workloads }}{{ include "exporter.read" (list "kueue.x-k8s.io" "workloads") }}{{ end }}
{{- if $evidence.podGroups }}
{{- include "exporter.read" (list "scheduling.volcano.sh" "podgroups") }}
{{- include "exporter.read" (list "scheduling.x-k8s.io" "podgroups") }}
{{- end }}
{{- if $evidence.resourceClaims }}{{ include "exporter.read" (list "resource.k8s.io" "resourceclaims") }}{{ end }}
{{- if .Values.history }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [training-job-history]
  verbs: [get, create, update, patch]
{{- end }}
{{- /* A Role cannot grant what has no namespace, so a release with `namespaces` goes without these. */}}
{{- if not .Values.namespaces }}
{{- if $evidence.nodes }}{{ include "exporter.read" (list "" "nodes") }}{{ end }}
{{- if and $pods .Values.costLabels }}{{ include "exporter.read" (list "" "namespaces") }}{{ end }}
{{- if $evidence.podGroups }}{{ include "exporter.read" (list "scheduling.volcano.sh" "queues") }}{{ end }}
{{- end }}
{{- end }}

{{- define "exporter.reviewRules" }}
- apiGroups: [authentication.k8s.io]
  resources: [tokenreviews]
  verbs: [create]
- apiGroups: [authorization.k8s.io]
  resources: [subjectaccessreviews]
  verbs: [create]
{{- end }}

{{- /* Even `create` is by name: the exporter creates the ConfigMap with an apply, and the Lease with a PUT. */ -}}
{{- define "exporter.stateRules" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "exporter.stateName" . | quote }}, {{ printf "%s-statements" (include "exporter.stateName" .) | quote }}]
  verbs: [get, create, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "exporter.stateName" . | quote }}]
  verbs: [get, create, update]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "exporter.fullname" . }}
{{- include "exporter.grant" (dict "root" . "name" (print $name "-state") "namespace" .Release.Namespace "rules" (include "exporter.stateRules" .)) }}
{{- $reader := include "exporter.sharedName" . }}
{{- range default (list "") .Values.namespaces }}
{{- include "exporter.grant" (dict "root" $ "name" $reader "namespace" . "rules" (include "exporter.readRules" $)) }}
{{- end }}
{{- if eq .Values.auth.mode "kubernetes" }}
{{- include "exporter.grant" (dict "root" . "name" (print $reader "-reviews") "rules" (include "exporter.reviewRules" .)) }}
{{- if include "exporter.hasScraper" . }}
{{- $scraper := dict "kind" "ServiceAccount" "name" (print $reader "-scraper") "namespace" (default .Release.Namespace .Values.serviceMonitor.namespace) }}
{{- include "exporter.grant" (dict "root" . "name" $scraper.name "subjects" (list $scraper) "rules" "- nonResourceURLs: [/metrics]\n  verbs: [get]") }}
{{- end }}
{{- with .Values.auth.readers }}
{{- include "exporter.grant" (dict "root" $ "name" (print $reader "-metrics") "subjects" . "rules" "- nonResourceURLs: [/, /metrics]\n  verbs: [get]") }}
{{- end }}
{{- end }}
{{- end }}
