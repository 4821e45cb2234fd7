title: reeval
schemaVersion: 39
time: {from: now-6h, to: now}
refresh: 1m
templating:
  list:
    - {name: datasource, type: datasource, query: prometheus}
    - name: namespace
      type: query
      datasource: &source {type: prometheus, uid: $datasource}
      query: label_values(reeval_runs_active, namespace)
      refresh: 2
panels:
  - title: Runs and attempts
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 0, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: sum(reeval_runs_active{namespace="$namespace"})
        legendFormat: runs
      - refId: B
        expr: sum(reeval_attempts_running{namespace="$namespace"})
        legendFormat: running
      - refId: C
        expr: sum(reeval_attempts_queued{namespace="$namespace"})
        legendFormat: queued
  - title: Attempts a minute, by outcome
    type: timeseries
    datasource: *source
    gridPos: {x: 12, "y": 0, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 60 * sum by (outcome) (rate(reeval_attempts_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: "{{outcome}}"
  - title: Time by phase, 95th percentile
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: s}}
    targets:
      - refId: A
        expr: histogram_quantile(0.95, sum by (phase, le) (rate(reeval_phase_seconds_bucket{namespace="$namespace"}[$__rate_interval])))
        legendFormat: "{{phase}}"
  - title: Tokens a minute
    type: timeseries
    datasource: *source
    gridPos: {x: 12, "y": 8, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 60 * sum by (kind) (rate(reeval_tokens_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: "{{kind}}"
  - title: Cache lookups a minute
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 16, w: 12, h: 8}
    fieldConfig: {defaults: {unit: short}}
    targets:
      - refId: A
        expr: 60 * sum by (result) (rate(reeval_cache_lookups_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: "{{result}}"
  - title: Volume
    type: timeseries
    datasource: *source
    gridPos: {x: 12, "y": 16, w: 12, h: 8}
    fieldConfig: {defaults: {unit: bytes}}
    targets:
      - refId: A
        expr: max(reeval_cache_bytes{namespace="$namespace"})
        legendFormat: cache
      - refId: B
        expr: min(reeval_volume_free_bytes{namespace="$namespace"})
        legendFormat: free
  - title: Blobs sent
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 32, w: 12, h: 8}
    fieldConfig: {defaults: {unit: Bps}}
    targets:
      - refId: A
        expr: sum(rate(reeval_blob_bytes_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: by the operator
      - refId: B
        expr: sum(rate(reeval_gateway_blob_bytes_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: by gateways
  - title: Proxy requests
    type: timeseries
    datasource: *source
    gridPos: {x: 0, "y": 24, w: 12, h: 8}
    fieldConfig: {defaults: {unit: reqps}}
    targets:
      - refId: A
        expr: sum by (result) (rate(reeval_egress_requests_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: "{{result}}"
  - title: Proxy traffic
    type: timeseries
    datasource: *source
    gridPos: {x: 12, "y": 24, w: 12, h: 8}
    fieldConfig: {defaults: {unit: Bps}}
    targets:
      - refId: A
        expr: sum by (direction) (rate(reeval_egress_bytes_total{namespace="$namespace"}[$__rate_interval]))
        legendFormat: "{{direction}}"
