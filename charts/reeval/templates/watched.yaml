{{- range $namespace := include "reeval.namespaces" . | fromJsonArray }}
---
# Stands before any attempt pod exists. A run's own policy only adds `cidrs` and `allow-all` to it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "reeval.metadata" (list $ "reeval-attempts" $namespace) | nindent 2 }}
  # Attempts may still be running at an uninstall, and must not be let out.
  annotations: {helm.sh/resource-policy: keep}
spec:
  podSelector:
    matchLabels: {{ include "reeval.selector" "attempt" }}
  policyTypes: [Ingress, Egress]
  egress:
    {{- range $component, $ports := dict "gateway" (list 3128 3129 3132) "operator" (list 8081) }}
    - to:
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: {{ quote $.Release.Namespace }}}
          podSelector:
            matchLabels: {{ include "reeval.selector" $component }}
      ports:
        {{- range $ports }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
    {{- end }}
---
# Give it no role: agents run under it. Some clouds hand a pod its account's role even when no token is mounted.
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "reeval.metadata" (list $ "reeval-attempt" $namespace) | nindent 2 }}
automountServiceAccountToken: false
---
# Tells the CLI where to find the operator.
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "reeval.metadata" (list $ "reeval" $namespace) | nindent 2 }}
data:
  operatorNamespace: {{ quote $.Release.Namespace }}
{{- end }}
