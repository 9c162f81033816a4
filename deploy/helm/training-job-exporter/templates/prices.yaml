{{- with .Values.prices }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- $metadata := include "exporter.metadata" (list $ dict) | fromYaml }}
  {{- set $metadata "name" (print $metadata.name "-prices") | toYaml | nindent 2 }}
data:
  prices.yaml: {{ toYaml . | quote }}
{{- end }}
