{{/* Names are fixed, so Helm refuses a second release that would live in, or watch, the same namespace. */}}

{{- define "reeval.namespaces" -}}
{{ .Values.namespaces | default (list .Release.Namespace) | toJson }}
{{- end }}

{{- define "reeval.keySecret" -}}
{{ .Values.existingSecret | default "reeval-key" }}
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
{{- $own := get $values $component -}}
metadata:
  {{- /* A mesh's sidecar would accept connections on the canary port, or refuse those of attempts. */}}
  labels: {{ merge (include "reeval.selector" $component | fromYaml) $own.podLabels (dict "sidecar.istio.io/inject" "false" "istio.io/dataplane-mode" "none") | toJson }}
  annotations: {{ merge (dict) $own.podAnnotations (dict "linkerd.io/inject" "disabled") | toJson }}
spec:
  enableServiceLinks: false
  imagePullSecrets: {{ toJson $values.imagePullSecrets }}
  nodeSelector: {{ merge (dict) $own.nodeSelector (dict "kubernetes.io/os" "linux") | toJson }}
  {{- range $field := list "priorityClassName" "tolerations" "affinity" }}
  {{- with get $own $field }}
  {{ $field }}: {{ toJson . }}
  {{- end }}
  {{- end }}
  securityContext:
    runAsNonRoot: true
    seccompProfile: {type: RuntimeDefault}
    {{- if $values.sandbox.uid }}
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
        - name: REEVAL_KEY
          valueFrom: {secretKeyRef: {name: {{ include "reeval.keySecret" (first .) | quote }}, key: key}}
        {{- with $values.extraCA }}
        - {name: REEVAL_EXTRA_CA, value: {{ toJson . }}}
        {{- end }}
{{- end }}
