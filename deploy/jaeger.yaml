# The Jaeger of the Compose cluster. It keeps three days of traces on disk.
service:
  extensions: [jaeger_storage, jaeger_query]
  pipelines:
    traces:
      receivers: [otlp]
      processors: [batch]
      exporters: [jaeger_storage_exporter]
  telemetry:
    metrics:
      level: none
    logs:
      level: warn

extensions:
  jaeger_storage:
    backends:
      disk:
        badger:
          # The one folder that the image's user may write.
          directories: {keys: /tmp/badger, values: /tmp/badger}
          ephemeral: false
          ttl: {spans: 72h}
  jaeger_query:
    storage: {traces: disk}
    http: {endpoint: "0.0.0.0:16686"}
    grpc: {endpoint: "127.0.0.1:16685"}

receivers:
  otlp:
    protocols:
      http: {endpoint: "0.0.0.0:4318"}

processors:
  batch:

exporters:
  jaeger_storage_exporter:
    trace_storage: disk
