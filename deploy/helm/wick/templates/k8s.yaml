{{- $pool := .Values.pool }}
{{- $spec := dict "serviceAccountName" (print .Release.Name "-pods") "imagePullSecrets" .Values.imagePullSecrets }}
{{- $template := merge (deepCopy ($pool.podTemplate | default dict)) (dict "spec" $spec) }}
{{- $env := dict "WICK_NAMESPACE" (include "wick.poolNamespace" .) "WICK_IMAGE" (include "wick.image" .) "WICK_POD_TEMPLATE" "/etc/wick/pod.yaml"
  "WICK_CORES" $pool.cores "WICK_MEMORY" ($pool.memory | toString | trimSuffix "i") "WICK_POD_CORES" $pool.podCores }}
{{- include "wick.daemon" (dict "root" . "name" "k8s" "creds" "node.creds" "env" $env "resources" $pool.resources "alone" true
  "serviceAccount" (print .Release.Name "-k8s") "files" (dict "pod.yaml" (toYaml $template))) }}
