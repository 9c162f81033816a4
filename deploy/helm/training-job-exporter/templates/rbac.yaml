{{- /* A role and its binding. Takes the root context, a name, a namespace (empty for the cluster) and rules. */ -}}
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
  - kind: ServiceAccount
    name: {{ include "exporter.serviceAccountName" .root }}
    namespace: {{ .root.Release.Namespace | quote }}
{{- end }}

{{- define "exporter.readRules" }}
- apiGroups: [kubeflow.org]
  resources: [pytorchjobs, tfjobs, xgboostjobs, paddlejobs, jaxjobs, mxjobs, mpijobs]
  verbs: [get, list, watch]
- apiGroups: [trainer.kubeflow.org]
  resources: [trainjobs]
  verbs: [get, list, watch]
- apiGroups: [jobset.x-k8s.io]
  resources: [jobsets]
  verbs: [get, list, watch]
{{- if .Values.watchPods }}
- apiGroups: [""]
  resources: [pods]
  verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- /* Even `create` is by name: the exporter creates the ConfigMap with an apply, and the Lease with a PUT. */ -}}
{{- define "exporter.stateRules" }}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [{{ include "exporter.stateName" . | quote }}]
  verbs: [get, create, update, patch]
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [{{ include "exporter.stateName" . | quote }}]
  verbs: [get, create, update]
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "exporter.fullname" . }}
{{- include "exporter.grant" (dict "root" . "name" (print $name "-state") "namespace" .Release.Namespace "rules" (include "exporter.stateRules" .)) }}
{{- /* Releases of one name in different namespaces must not share a reader role. */}}
{{- $reader := ternary $name (printf "%s-%s" $name .Release.Namespace) (eq $name .Release.Namespace) }}
{{- range default (list "") .Values.namespaces }}
{{- include "exporter.grant" (dict "root" $ "name" $reader "namespace" . "rules" (include "exporter.readRules" $)) }}
{{- end }}
{{- end }}
