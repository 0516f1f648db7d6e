# Prometheus alert rules for one Wick cluster. They expect the daemons' job labels to start with "wick-".
groups:
  - name: wick
    rules:
      - alert: WickNoLeader
        expr: absent(wick_rm_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No ResourceManager leads, so nothing new can start.
          description: Running applications go on for 15 minutes. Run `wick-rm --check`, and look at NATS.

      - alert: WickNoNodes
        expr: wick_rm_nodes{state="RUNNING"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No node takes containers.
          description: "`natsctl nodes` says why."

      - alert: WickDaemonNotReady
        expr: wick_ready == 0 or up{job=~"wick-.*"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.job }} at {{ $labels.instance }} is down or not ready."
          description: Its /readyz says why. A node with a full disk is not ready.

      - alert: WickApplicationsFailing
        expr: sum(increase(wick_rm_applications_ended_total{status="FAILED"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Three or more applications have failed in half an hour.
          description: Run `natsctl apps`, or search traces for wick.app.status=FAILED.

      - alert: WickQueueStuck
        expr: wick_rm_queue_longest_wait_seconds > 1800
        labels: {severity: warning}
        annotations:
          summary: "An application has waited over half an hour in queue {{ $labels.queue }}."
          description: "`natsctl status APP` names the rule that holds it."

      - alert: WickContainersOverMemory
        expr: sum(increase(wick_nm_container_exits_total{cause="over_memory"}[30m])) >= 3
        labels: {severity: warning}
        annotations:
          summary: Containers are being killed for using too much memory.
          description: Raise --executor-memory or --driver-memory of the application that the node's log names.

      # The other streams drop their oldest data instead.
      - alert: WickStreamNearlyFull
        expr: wick_jetstream_bytes{stream=~"WICK_SUBMISSIONS|WICK_STAGED|KV_wick-state"} / wick_jetstream_max_bytes > 0.8
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.stream }} is over 80% full, and will refuse writes when it is full."
          description: Raise its limit with `nats stream edit`.

      - alert: WickJetStreamDegraded
        expr: max(wick_jetstream_missing_replicas) > 0 or min(wick_jetstream_up) == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: JetStream is not answering, or a server's copies are offline or behind.
          description: Look at the NATS servers. A cluster of three stops with the loss of a second.

      - alert: WickCertificateExpiring
        expr: min(wick_nats_certificate_expiry_timestamp_seconds > 0) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: The certificate of NATS expires within 30 days.
          description: Run `natsctl credentials --tls` again, hand out the files and restart.
