{{- if .Values.web.enabled }}
{{- /* It listens on loopback, which `kubectl port-forward` reaches. */}}
{{- include "wick.daemon" (dict "root" . "name" "web" "creds" "operator.creds" "env" (dict "WICK_WEB_ADDRESS" "127.0.0.1:8088") "resources" .Values.web.resources) }}
{{- end }}
