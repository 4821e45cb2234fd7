{{/* Names are fixed, so Helm refuses a second release that would live in, or watch, the same namespace. */}}

{{- define "reeval.namespaces" -}}
{{ .Values.namespaces | default (list .Release.Namespace) | toJson }}
{{- end }}

{{- define "reeval.keySecret" -}}
{{ .Values.existingSecret | default "reeval-key" }}
{{- end }}

{{/*
Who makes the signing key: `user`, `chart` or `operator`. The chart does so only where it can read the key back at the
next upgrade. Without a cluster, as under Argo CD, even a lookup of a list gives nothing.
*/}}
{{- define "reeval.keyMaker" -}}
{{- if .Values.existingSecret -}}
user
{{- else if $found := lookup "v1" "Secret" .Release.Namespace "reeval-key" -}}
{{ dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found | empty | ternary "operator" "chart" }}
{{- else -}}
{{ lookup "v1" "Secret" .Release.Namespace "" | empty | ternary "operator" "chart" }}
{{- end }}
{{- end }}

{{/* Not empty where the chart sets uids. `auto` means the same as null, which Argo CD can drop from values. */}}
{{- define "reeval.setsUids" -}}
{{ if and .Values.sandbox.uid (ne (toString .Values.sandbox.uid) "auto") }}true{{ end }}
{{- end }}

{{- define "reeval.labels" -}}
app.kubernetes.io/name: reeval
app.kubernetes.io/instance: {{ .Release.Name | quote }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Takes a component. */}}
{{- define "reeval.selector" -}}
{app.kubernetes.io/name: reeval, app.kubernetes.io/component: {{ . }}}
{{- end }}

{{/* Takes the root, a name and a namespace. */}}
{{- define "reeval.metadata" -}}
name: {{ index . 1 }}
namespace: {{ index . 2 | quote }}
labels:
  {{- include "reeval.labels" (first .) | nindent 2 }}
{{- end }}

{{/* What both Deployments' pods have. Takes the root and a component, and ends inside the container's `env`. */}}
{{- define "reeval.pod" -}}
{{- $values := (first .).Values }}
{{- $component := last . }}
{{- $own := get $values $component }}
{{- /* Cluster Autoscaler would otherwise keep a node for the sake of the gateway's cache. */}}
{{- $evictable := dict "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes" "cache" -}}
metadata:
  {{- /* A mesh's sidecar would accept connections on the canary port, or refuse those of attempts. */}}
  labels: {{ merge (include "reeval.selector" $component | fromYaml) $own.podLabels (dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none") | toJson }}
  annotations: {{ merge (dict) $own.podAnnotations (dict "linkerd.io/inject" "disabled") (eq $component "gateway" | ternary $evictable dict) | toJson }}
spec:
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ merge (dict) $own.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
  {{- /* By default a dead node keeps its pods for 5 minutes, and every run would wait. The first match decides. */}}
  tolerations:
    {{- range $own.tolerations }}
    - {{ toJson . }}
    {{- end }}
    - {key: node.kubernetes.io/unreachable, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
    - {key: node.kubernetes.io/not-ready, operator: Exists, effect: NoExecute, tolerationSeconds: 30}
  {{- range $field := list "priorityClassName" "affinity" }}
  {{- with get $own $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- if include "reeval.setsUids" (first .) }}
    runAsUser: 10001
    runAsGroup: 10001
    fsGroup: 10001
    fsGroupChangePolicy: OnRootMismatch
    {{- end }}
  containers:
    - name: {{ $component }}
      image: {{ required "Set `image` to one built from the Dockerfile: see docs/operating.md." $values.image | quote }}
      imagePullPolicy: {{ $values.imagePullPolicy }}
      resources: {{ toJson $own.resources }}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities: {drop: [ALL]}
      startupProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 1, timeoutSeconds: 5, failureThreshold: 300}
      readinessProbe: {httpGet: {path: /readyz, port: 8080}, periodSeconds: 2, timeoutSeconds: 5, failureThreshold: 5}
      livenessProbe: {httpGet: {path: /healthz, port: 8080}, periodSeconds: 15, timeoutSeconds: 10, failureThreshold: 4}
      env:
        {{- if or (eq $component "gateway") (ne (include "reeval.keyMaker" (first .)) "operator") }}
        - name: REEVAL_KEY
          valueFrom: {secretKeyRef: {name: {{ include "reeval.keySecret" (first .) | quote }}, key: key}}
        {{- end }}
        {{- with $values.extraCA }}
        - {name: REEVAL_EXTRA_CA, value: {{ toJson . }}}
        {{- end }}
{{- end }}
