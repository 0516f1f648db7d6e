{{- if not .Values.nats.url }}
{{- $nats := dict "root" . "name" "nats" }}
{{- $tls := .Values.credentials.tls }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "wick.metadata" $nats | nindent 2 }}
data:
  wick.conf: |
    server_name: wick
    port: 4222
    http: 127.0.0.1:8222
    include accounts.conf
    # The ResourceManager gives each application and person an account, which the server keeps here.
    resolver: {type: full, dir: "/data/accounts", interval: 5s}
    {{- if $tls }}
    tls {
      cert_file: /etc/nats/nats.pem
      key_file: /etc/nats/nats-key.pem
    }
    {{- end }}
    jetstream {
      store_dir: /data
      # What is acknowledged must be on disk.
      sync_interval: always
      # Each stream has its own bound. The default total is a share of the free disk, and may refuse them.
      max_file_store: 1TB
      max_memory_store: 64MB
      # A client may have 500 MiB of an upload unacknowledged.
      max_buffered_size: 1GB
    }
---
apiVersion: v1
kind: Service
metadata:
  {{- include "wick.metadata" $nats | nindent 2 }}
spec:
  selector:
    {{- include "wick.labels" $nats | nindent 4 }}
  ports:
    - {name: nats, port: 4222}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "wick.metadata" $nats | nindent 2 }}
spec:
  serviceName: {{ .Release.Name }}-nats
  replicas: 1
  selector:
    matchLabels:
      {{- include "wick.labels" $nats | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "wick.labels" $nats | nindent 8 }}
    spec:
      {{- include "wick.podSecurity" . | nindent 6 }}
      automountServiceAccountToken: false
      containers:
        - name: nats
          image: {{ quote .Values.nats.image }}
          command: [nats-server, --config, /etc/nats/wick.conf]
          ports:
            - {name: nats, containerPort: 4222}
          readinessProbe:
            exec: {command: [wget, -q, --spider, "http://127.0.0.1:8222/healthz"]}
            periodSeconds: 2
            timeoutSeconds: 5
          resources: {{ toJson .Values.nats.resources }}
          {{- include "wick.containerSecurity" . | nindent 10 }}
          volumeMounts:
            - {name: files, mountPath: /etc/nats, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: files
          projected:
            sources:
              - configMap: {name: {{ .Release.Name }}-nats}
              - secret:
                  name: {{ quote .Values.credentials.secret }}
                  items:
                    - {key: accounts.conf, path: accounts.conf}
                    {{- if $tls }}
                    - {key: nats.pem, path: nats.pem}
                    - {key: nats-key.pem, path: nats-key.pem}
                    {{- end }}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.nats.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.nats.storage }}}
{{- end }}
