# A Wick cluster on one machine. Start it with `deploy/compose up`, which builds the image, makes the
# credentials and sets the variables below. docs/compose.md has the rest.

x-wick-environment: &wick-environment
  WICK_NATS_URL: nats://nats:4222
  WICK_CREDENTIALS: /run/secrets/credentials
  WICK_ADMIN_ADDRESS: ":9410"
  WICK_ADMIN_TOKEN_FILE: /run/secrets/admin-token
  OTEL_EXPORTER_OTLP_ENDPOINT: http://jaeger:4318

x-wick: &wick
  image: ${WICK_IMAGE:?start the cluster with deploy/compose up}
  user: ${WICK_USER}
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped
  depends_on:
    nats: {condition: service_healthy}

x-health: &health
  interval: 5s
  timeout: 5s
  retries: 3
  start_period: 60s

services:
  nats:
    image: ${WICK_NATS_IMAGE:-nats:2.15.3-alpine}
    command: [--config, /etc/nats/wick.conf]
    ports: ["127.0.0.1:${WICK_NATS_PORT}:4222"]
    volumes:
      - ./nats.conf:/etc/nats/wick.conf:ro
      - ${WICK_STATE}/credentials/accounts.conf:/etc/nats/accounts.conf:ro
      - nats:/data
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:8222/healthz"]
    restart: unless-stopped

  # Nothing waits for it, since a collector that is down costs only spans.
  jaeger:
    image: ${WICK_JAEGER_IMAGE:-jaegertracing/jaeger:2.12.0}
    command: [--config, /etc/jaeger/wick.yaml]
    environment:
      OTEL_TRACES_SAMPLER: always_off # or it traces itself
    ports:
      - "127.0.0.1:${WICK_JAEGER_PORT}:16686"
      - "127.0.0.1:${WICK_OTLP_PORT}:4318"
    volumes:
      - ./jaeger.yaml:/etc/jaeger/wick.yaml:ro
      - jaeger:/tmp
    healthcheck:
      <<: *health
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:16686/api/services"]
    restart: unless-stopped

  rm:
    <<: *wick
    command: [wick-rm]
    environment:
      <<: *wick-environment
      WICK_TRACE_URL: http://localhost:${WICK_JAEGER_PORT}/trace/
    secrets: [admin-token, {source: rm, target: credentials}]
    healthcheck:
      <<: *health
      test: [CMD, wick-rm, --check]

  # A node's id is its container's.
  node:
    <<: *wick
    command: [wick-nm]
    scale: 2
    # On SIGINT it ends its jobs' containers, ships their logs and tells the RM, which can take over Docker's 10 s.
    stop_signal: SIGINT
    stop_grace_period: 30s
    environment:
      <<: *wick-environment
      WICK_CORES: ${WICK_NODE_CORES}
      WICK_MEMORY: ${WICK_NODE_MEMORY}
      WICK_DATA_DIR: /var/lib/wick
      WICK_BLOCK_ADDRESS: ":7337"
      # Its processes end with the container, so there are none to adopt.
      WICK_RESTART_GRACE: 0s
    secrets: [admin-token, {source: node, target: credentials}]
    volumes:
      - /var/lib/wick
      # At the same path as on the host, so that a submitter's paths hold on the nodes.
      - {type: bind, source: "${WICK_DATA}", target: "${WICK_DATA}"}
    healthcheck:
      <<: *health
      test: [CMD, wick-nm, --check]

  web:
    <<: *wick
    command: [wick-web]
    environment:
      <<: *wick-environment
      WICK_WEB_ADDRESS: ":8088"
      WICK_WEB_TOKEN_FILE: /run/secrets/web-token
    ports: ["127.0.0.1:${WICK_WEB_PORT}:8088"]
    secrets: [admin-token, web-token, {source: operator, target: credentials}]
    healthcheck:
      <<: *health
      test: [CMD, wick-web, --check]

secrets:
  operator: {file: "${WICK_STATE}/credentials/operator.creds"}
  rm: {file: "${WICK_STATE}/credentials/rm.creds"}
  node: {file: "${WICK_STATE}/credentials/node.creds"}
  admin-token: {file: "${WICK_STATE}/admin-token"}
  web-token: {file: "${WICK_STATE}/web-token"}

volumes:
  nats:
  jaeger:
