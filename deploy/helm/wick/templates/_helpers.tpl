{{- define "wick.image" -}}
{{ required "set image to where you pushed the result of `make image`" .Values.image }}
{{- end }}

{{- define "wick.poolNamespace" -}}
{{ .Values.pool.namespace | default .Release.Namespace }}
{{- end }}

{{- define "wick.natsURL" -}}
{{ .Values.nats.url | default (printf "nats://%s-nats.%s.svc:4222" .Release.Name .Release.Namespace) }}
{{- end }}

{{/* These take a dict of root and name. */}}
{{- define "wick.labels" -}}
app.kubernetes.io/name: wick
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end }}

{{- define "wick.metadata" -}}
name: {{ .root.Release.Name }}-{{ .name }}
namespace: {{ .namespace | default .root.Release.Namespace | quote }}
labels:
  {{- include "wick.labels" . | nindent 2 }}
{{- end }}

{{- define "wick.podSecurity" -}}
enableServiceLinks: false
imagePullSecrets: {{ toJson .Values.imagePullSecrets }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  seccompProfile: {type: RuntimeDefault}
{{- end }}

{{- define "wick.containerSecurity" -}}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
{{- end }}

{{/*
A daemon's Deployment. It also takes creds (its file in the Secret), env, resources, and if need be
replicas, alone (if two must never run), serviceAccount and files (to put in /etc/wick).
*/}}
{{- define "wick.daemon" -}}
{{- $values := .root.Values }}
{{- $env := dict "WICK_NATS_URL" (include "wick.natsURL" .root) "WICK_CREDENTIALS" (print "/etc/wick/" .creds) "WICK_ADMIN_ADDRESS" "127.0.0.1:9410" }}
{{- if $values.metricsTokenSecret }}
{{- $env = merge (dict "WICK_ADMIN_ADDRESS" ":9410" "WICK_ADMIN_TOKEN_FILE" "/etc/wick/token") $env }}
{{- end }}
{{- $env = merge (deepCopy $values.env) .env $env }}
{{- with .files }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "wick.metadata" $ | nindent 2 }}
data:
  {{- toYaml . | nindent 2 }}
---
{{- end }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "wick.metadata" . | nindent 2 }}
spec:
  replicas: {{ .replicas | default 1 }}
  {{- if .alone }}
  strategy: {type: Recreate}
  {{- end }}
  selector:
    matchLabels:
      {{- include "wick.labels" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "wick.labels" . | nindent 8 }}
      annotations:
        wick/files: {{ toJson .files | sha256sum }}
    spec:
      {{- include "wick.podSecurity" .root | nindent 6 }}
      {{- with .serviceAccount }}
      serviceAccountName: {{ . }}
      {{- else }}
      automountServiceAccountToken: false
      {{- end }}
      containers:
        - name: {{ .name }}
          image: {{ include "wick.image" .root | quote }}
          command: [wick-{{ .name }}]
          env:
            {{- range $name, $value := $env }}
            - {name: {{ quote $name }}, value: {{ quote $value }}}
            {{- end }}
          {{- if $values.metricsTokenSecret }}
          ports:
            - {name: metrics, containerPort: 9410}
          {{- end }}
          readinessProbe:
            exec: {command: [wick-{{ .name }}, --check]}
            periodSeconds: 5
            timeoutSeconds: 5
          resources: {{ toJson .resources }}
          {{- include "wick.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: files, mountPath: /etc/wick, readOnly: true}
      volumes:
        - name: files
          projected:
            sources:
              - secret:
                  name: {{ $values.credentials.secret | quote }}
                  items: [{key: {{ .creds }}, path: {{ .creds }}}]
              {{- with $values.metricsTokenSecret }}
              - secret:
                  name: {{ quote . }}
                  items: [{key: token, path: token}]
              {{- end }}
              {{- if .files }}
              - configMap: {name: {{ .root.Release.Name }}-{{ .name }}}
              {{- end }}
{{- end }}
