{{- $daemon := dict "root" . "name" "rm" "creds" "rm.creds" "env" dict "replicas" .Values.rm.replicas "resources" .Values.rm.resources }}
{{- with .Values.rm.queues }}
{{- $_ := set $daemon "files" (dict "queues.yaml" (toYaml .)) }}
{{- $_ = set $daemon.env "WICK_QUEUES" "/etc/wick/queues.yaml" }}
{{- end }}
{{- include "wick.daemon" $daemon }}
