{{- if include "exporter.hasScraper" . }}
{{- $name := printf "%s-scraper" (include "exporter.sharedName" .) }}
{{- $metadata := dict "name" $name "namespace" (default .Release.Namespace .Values.serviceMonitor.namespace) "labels" (include "exporter.labels" . | fromYaml) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml $metadata | nindent 2 }}
automountServiceAccountToken: false
---
# Kubernetes fills in the token.
apiVersion: v1
kind: Secret
type: kubernetes.io/service-account-token
metadata:
  {{- toYaml $metadata | nindent 2 }}
  annotations:
    kubernetes.io/service-account.name: {{ $name }}
{{- end }}
