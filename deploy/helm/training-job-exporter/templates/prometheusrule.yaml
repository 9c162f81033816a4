{{- if include "exporter.enabled" (list . "prometheusRule") }}
{{- $values := deepCopy .Values.prometheusRule }}

{{- /* What the rules need to know of the namespaces that have settings of their own. */}}
{{- $own := dict "ratioOfNamespaces" "" "minFailuresOfNamespaces" "" }}
{{- $off := list }}
{{- range $namespace, $settings := $values.failureRate.namespaces }}
{{- range $name, $value := pick $settings "ratio" "minFailures" }}
{{- $key := print $name "OfNamespaces" }}
{{- $_ := set $own $key (printf `%slabel_replace(vector(%v), "job_namespace", %q, "", "") or ` (get $own $key) $value $namespace) }}
{{- end }}
{{- if eq (toString $settings.enabled) "false" }}
{{- $off = append $off $namespace }}
{{- end }}
{{- end }}
{{- $_ := set $values "failureRate" (merge $own (dict "disabledNamespaces" (join "|" $off)) (omit $values.failureRate "namespaces")) }}

{{- /* The rules have <<group.name>> for each of these values, and <<group.name.window>> for a third more. */}}
{{- $text := .Files.Get "files/rules.yaml" }}
{{- range $group, $settings := pick $values "failureRate" "keepFailing" "failingEverywhere" "stuck" "largeJob" "hung" "waiting" }}
{{- range $name, $value := $settings }}
{{- $text = replace (printf "<<%s.%s>>" $group $name) (toString $value) $text }}
{{- $text = replace (printf "<<%s.%s.window>>" $group $name) (toString (div (mul $value 4) 3)) $text }}
{{- end }}
{{- end }}
{{- with regexFind `<<\w+\.\w+` $text }}
{{- fail (printf "prometheusRule.%s is not set. After an upgrade, use --reset-then-reuse-values and not --reuse-values" (trimPrefix "<<" .)) }}
{{- end }}
{{- if not .Values.history }}
{{- $text = replace " --history --since=1h" "" $text }}
{{- end }}

{{- $groups := get (fromYaml $text) "groups" }}
{{- $unknown := concat $values.disabled (keys $values.alerts) }}
{{- range $group := $groups }}
{{- $kept := list }}
{{- range $rule := $group.rules }}
{{- if $rule.alert }}
{{- $unknown = without $unknown $rule.alert }}
{{- /* An AlertmanagerConfig gets only the alerts that have its namespace. */}}
{{- $_ := merge $rule.labels (dict "namespace" (printf "{{ or $labels.namespace %q }}" $.Release.Namespace)) }}
{{- $_ := mergeOverwrite $rule.labels $values.alertLabels }}
{{- with $values.runbookUrl }}
{{- $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}
{{- end }}
{{- if and $values.grafanaUrl $rule.annotations.dashboard_url }}
{{- $_ := set $rule.annotations "dashboard_url" (print (trimSuffix "/" $values.grafanaUrl) $rule.annotations.dashboard_url) }}
{{- else }}
{{- $_ := unset $rule.annotations "dashboard_url" }}
{{- end }}
{{- with $values.pagesUrl }}
{{- $_ := set $rule.annotations "page_url" (print (trimSuffix "/" .) ($.Files.Get "files/page-path.txt" | trim)) }}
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
