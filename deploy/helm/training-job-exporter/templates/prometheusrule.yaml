{{- if or .Values.prometheusRule.enabled .Values.kubePrometheusStack }}
{{- $values := .Values.prometheusRule }}

{{- /* The rules have <<group.name>> for each of these values. A window is a third longer than its minutes. */}}
{{- $text := .Files.Get "files/rules.yaml" }}
{{- range $group, $settings := pick $values "failureRate" "failingEverywhere" "stuck" "largeJob" "hung" "waiting" }}
{{- range $name, $value := merge (dict "window" (div (mul (default 0 $settings.minutes) 4) 3)) $settings }}
{{- $text = replace (printf "<<%s.%s>>" $group $name) (toString $value) $text }}
{{- end }}
{{- end }}

{{- $groups := get (fromYaml $text) "groups" }}
{{- $unknown := concat $values.disabled (keys $values.alerts) }}
{{- range $group := $groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $unknown = without $unknown $rule.alert }}
{{- $_ := mergeOverwrite $rule.labels $values.alertLabels }}
{{- with $values.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
{{- end }}
{{- if and $values.grafanaUrl $rule.labels.namespace (contains "Job" $rule.alert) }}
{{- $query := `var-namespace={{ $labels.job_namespace }}{{ with $labels.cluster }}&var-cluster={{ urlquery . }}{{ end }}{{ with $labels.job_name }}&var-job_name={{ . }}{{ end }}` }}
{{- $_ := set $rule.annotations "dashboard_url" (printf "%s/d/training-jobs-jobs?%s" (trimSuffix "/" $values.grafanaUrl) $query) }}
{{- end }}
{{- with get $values.alerts $rule.alert }}
{{- $_ := mergeOverwrite $rule.labels (default dict .labels) (pick . "severity") }}
{{- $_ := mergeOverwrite $rule.annotations (default dict .annotations) }}
{{- end }}
{{- end }}
{{- if not (has $rule.alert $values.disabled) }}
{{- $kept = append $kept $rule }}
{{- end }}
{{- end }}
{{- $_ := set $group "rules" $kept }}
{{- end }}
{{- if $unknown }}
{{- fail (printf "prometheusRule: there is no alert %s" (join ", " $unknown)) }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "exporter.metadata" (list . (include "exporter.selectedBy" (list . $values.labels) | fromYaml) $values.namespace) | nindent 2 }}
spec:
  groups:
    {{- toYaml $groups | nindent 4 }}
{{- end }}
