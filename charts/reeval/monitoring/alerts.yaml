# NAMESPACE becomes the release's.
groups:
  - name: reeval
    rules:
      - alert: ReevalOperatorDown
        expr: absent(reeval_runs_active{namespace="NAMESPACE"})
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The operator in NAMESPACE gives no metrics. No attempt starts, and no result is taken, until it is back.
      - alert: ReevalGatewayDown
        expr: reeval_gateway_up{namespace="NAMESPACE"} == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: The operator in NAMESPACE cannot reach the gateway, so no attempt starts.
      - alert: ReevalVolumeNearlyFull
        expr: reeval_volume_free_bytes{namespace="NAMESPACE"} < 2^29
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The volume in NAMESPACE has under 512 MiB free. Grow the claim, or lower cacheSize or recordRetention.
      - alert: ReevalInfraErrors
        expr: >-
          sum(increase(reeval_attempts_total{namespace="NAMESPACE", outcome="infra-error"}[30m]))
          > clamp_min(0.2 * sum(increase(reeval_attempts_total{namespace="NAMESPACE"}[30m])), 4)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of the attempts in NAMESPACE are infra errors. `reeval query infra` gives the reasons.
      - alert: ReevalQueueStuck
        expr: reeval_attempts_queued{namespace="NAMESPACE"} > 0 and reeval_attempts_running{namespace="NAMESPACE"} == 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Attempts in NAMESPACE are queued and none runs. Each EvalRun's Waiting condition says why.
      - alert: ReevalContained
        expr: >-
          sum(increase(reeval_contained_total{namespace="NAMESPACE"}[30m])) > 0
          or sum(reeval_namespaces_unreachable{namespace="NAMESPACE"}) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The operator in NAMESPACE set a run aside, or met a damaged file or a lost namespace. Its Events say which.
