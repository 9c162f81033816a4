{{- if gt (int .Values.replicaCount) 1 }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "exporter.metadata" (list . dict) | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "exporter.selectorLabels" . | nindent 6 }}
{{- end }}
