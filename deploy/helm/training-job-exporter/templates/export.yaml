{{- if .Values.export.destination }}
{{- $name := printf "%s-export" (include "exporter.fullname" . | trunc 45 | trimSuffix "-") }}
{{- $metadata := include "exporter.metadata" (list . dict) | fromYaml }}
{{- $_ := set $metadata "name" $name }}
{{- $confined := dict "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true "capabilities" (dict "drop" (list "ALL")) }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- toYaml (merge (dict "annotations" .Values.export.serviceAccountAnnotations) $metadata) | nindent 2 }}
---
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  schedule: {{ .Values.export.schedule | quote }}
  timeZone: Etc/UTC
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 3
      activeDeadlineSeconds: 3600
      # The pod has none of the exporter's labels, so that no Service or disruption budget selects it.
      template:
        spec:
          serviceAccountName: {{ $name }}
          restartPolicy: Never
          securityContext:
            {{- toYaml .Values.podSecurityContext | nindent 12 }}
          {{- range $field := list "imagePullSecrets" "nodeSelector" "tolerations" }}
          {{- with get $.Values $field }}
          {{- dict $field . | toYaml | nindent 10 }}
          {{- end }}
          {{- end }}
          initContainers:
            - name: export
              image: {{ include "exporter.image" . | quote }}
              imagePullPolicy: {{ .Values.image.pullPolicy }}
              args:
                - report
                - --state-namespace={{ .Release.Namespace }}
                - --state-name={{ include "exporter.stateName" . }}
                - --export=/export
              resources: {{ toJson .Values.export.resources }}
              securityContext: {{ toJson $confined }}
              volumeMounts: [{name: export, mountPath: /export}]
          containers:
            - name: upload
              image: {{ .Values.export.image | default "rclone/rclone:1.73" | quote }}
              command: [rclone]
              # A copy deletes nothing, so the destination keeps the pages that have left the ring.
              args: [copy, --checksum, --config=, /export, {{ quote .Values.export.destination }}]
              {{- with .Values.export.secretName }}
              envFrom: [{secretRef: {name: {{ quote . }}}}]
              {{- end }}
              resources: {{ toJson .Values.export.resources }}
              securityContext: {{ toJson $confined }}
              volumeMounts: [{name: export, mountPath: /export, readOnly: true}]
          volumes: [{name: export, emptyDir: {}}]
{{- if .Values.rbac.create }}
{{- $account := list (dict "kind" "ServiceAccount" "name" $name "namespace" .Release.Namespace) }}
{{- include "exporter.grant" (dict "root" . "name" $name "namespace" .Release.Namespace "subjects" $account "rules" (include "exporter.ledgerRules" (list . "get"))) }}
{{- end }}
{{- end }}
