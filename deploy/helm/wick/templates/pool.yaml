{{- $namespace := include "wick.poolNamespace" . }}
{{- $k8s := dict "root" . "name" "k8s" }}
{{- $inPool := dict "root" . "name" "k8s" "namespace" $namespace }}
# wick-k8s keeps its identity here. It owns the applications' pods, so they go when the release does.
apiVersion: v1
kind: ConfigMap
metadata:
  name: wick-pool
  namespace: {{ quote $namespace }}
  labels:
    {{- include "wick.labels" $k8s | nindent 4 }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "wick.metadata" (dict "root" . "name" "pods" "namespace" $namespace) | nindent 2 }}
  annotations: {{ toJson .Values.pool.serviceAccountAnnotations }}
automountServiceAccountToken: false
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "wick.metadata" $k8s | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "wick.metadata" $inPool | nindent 2 }}
rules:
  - {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [wick-pool], verbs: [get, patch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "wick.metadata" $inPool | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Release.Name }}-k8s}
subjects:
  - {kind: ServiceAccount, name: {{ .Release.Name }}-k8s, namespace: {{ quote .Release.Namespace }}}
