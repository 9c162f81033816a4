{{- if or .Values.dashboards.enabled .Values.kubePrometheusStack }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "exporter.fullname" . }}-dashboards
  namespace: {{ default .Release.Namespace .Values.dashboards.namespace | quote }}
  labels:
    {{- merge (dict) .Values.dashboards.labels (include "exporter.labels" . | fromYaml) | toYaml | nindent 4 }}
  {{- with .Values.dashboards.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
data:
  {{- range $path, $_ := .Files.Glob "files/dashboards/*.json" }}
  training-jobs-{{ base $path }}: |
    {{- $.Files.Get $path | trim | nindent 4 }}
  {{- end }}
{{- end }}
