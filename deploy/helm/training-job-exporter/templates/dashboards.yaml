{{- if .Values.dashboards.enabled }}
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
  {{- (.Files.Glob "files/*.json").AsConfig | nindent 2 }}
{{- end }}
