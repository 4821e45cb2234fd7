apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reeval.metadata" (list . "reeval-gateway" .Release.Namespace) | nindent 2 }}
    app.kubernetes.io/component: gateway
spec:
  replicas: {{ .Values.gateway.replicas }}
  selector:
    matchLabels: {{ include "reeval.selector" "gateway" }}
  template:
    {{- include "reeval.pod" (list . "gateway") | nindent 4 }}
            - name: REEVAL_PRIVATE_NETWORKS
              value: {{ toJson .Values.privateNetworks | toJson }}
            - {name: REEVAL_OPERATOR, value: reeval-operator.{{ .Release.Namespace }}.svc}
            - {name: REEVAL_CACHE_SIZE, value: {{ .Values.gateway.cacheSize | default "4Gi" }}}
            # A LimitRange or GKE Autopilot may have set this limit.
            - name: REEVAL_DISK_LIMIT
              valueFrom: {resourceFieldRef: {resource: limits.ephemeral-storage, divisor: "1"}}
            {{- with .Values.upstreamProxy }}
            {{- if .existingSecret }}
            - name: REEVAL_UPSTREAM_PROXY
              valueFrom: {secretKeyRef: {name: {{ quote .existingSecret }}, key: url}}
            {{- else if .url }}
            - {name: REEVAL_UPSTREAM_PROXY, value: {{ quote .url }}}
            {{- end }}
            {{- end }}
          command: [python3, -m, reeval_operator.gateway]
          ports:
            - {name: proxy, containerPort: 3128}
            - {name: relay, containerPort: 3129}
            - {name: canary, containerPort: 3130}
            - {name: witness, containerPort: 3131}
            - {name: blobs, containerPort: 3132}
            - {name: metrics, containerPort: 8080}
          volumeMounts:
            - {name: cache, mountPath: /cache}
      volumes:
        - {name: cache, emptyDir: {}}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ include "reeval.selector" "gateway" }}
      automountServiceAccountToken: false
      # It gives a model's answer a minute to finish.
      terminationGracePeriodSeconds: 70
---
apiVersion: v1
kind: Service
metadata:
  {{- include "reeval.metadata" (list . "reeval-gateway" .Release.Namespace) | nindent 2 }}
    app.kubernetes.io/component: gateway
spec:
  selector: {{ include "reeval.selector" "gateway" }}
  ports:
    - {name: proxy, port: 3128}
    - {name: relay, port: 3129}
    - {name: canary, port: 3130}
    - {name: witness, port: 3131}
    - {name: blobs, port: 3132}
    - {name: metrics, port: 8080}
---
# Policies add up, so no other can now close the canary port from this side. If one did, its silence would prove
# nothing about an attempt's own policy. The proxy, the relay and the blobs are only for holders of a token.
# The witness port is left out: a pod that reaches it knows that the cluster enforces no policy at all.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "reeval.metadata" (list . "reeval-gateway" .Release.Namespace) | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ include "reeval.selector" "gateway" }}
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 3128}, {port: 3129}, {port: 3130}, {port: 3132}, {port: 8080}]
