{{- define "reeval.operatorRules" -}}
- {apiGroups: [reeval.dev], resources: [evalruns], verbs: [get, list, watch, delete]}
- {apiGroups: [reeval.dev], resources: [environments, evals], verbs: [get, list, watch]}
- {apiGroups: [reeval.dev], resources: [evalruns/status, environments/status], verbs: [patch]}
- {apiGroups: [""], resources: [pods], verbs: [create, get, list, watch, delete]}
- {apiGroups: [networking.k8s.io], resources: [networkpolicies], verbs: [create, list, delete]}
- {apiGroups: [""], resources: [secrets, configmaps], verbs: [get]}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "reeval.operatorHomeRules" -}}
- {apiGroups: [""], resources: [services], resourceNames: [reeval-operator, reeval-gateway], verbs: [get]}
{{- if eq (include "reeval.keyMaker" (first .)) "operator" }}
- {apiGroups: [""], resources: [secrets], resourceNames: [reeval-key], verbs: [get]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create]}
{{- end }}

{{- define "reeval.userRules" -}}
- {apiGroups: [reeval.dev], resources: [evalruns, environments, evals], verbs: [create, get, list, watch, patch, update, delete]}
- {apiGroups: [""], resources: [secrets], verbs: [create]}
- {apiGroups: [""], resources: [configmaps], resourceNames: [reeval], verbs: [get]}
{{- end }}

{{- define "reeval.shellRules" -}}
- {apiGroups: [""], resources: [pods], verbs: [get, list]}
- {apiGroups: [""], resources: [pods/exec], verbs: [get, create]}
{{- end }}

{{- define "reeval.userHomeRules" -}}
- {apiGroups: [""], resources: [pods], verbs: [list]}
# A port-forward is a `get` over WebSockets, and a `create` over SPDY and in newer clusters.
- {apiGroups: [""], resources: [pods/portforward], verbs: [get, create]}
{{- end }}

{{- /* Takes the root, a name, a namespace, the rules' template and the subjects. */}}
{{- define "reeval.role" }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "reeval.metadata" . | nindent 2 }}
rules:
  {{- include (index . 3) . | nindent 2 }}
{{- if last . }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  {{- include "reeval.metadata" . | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ index . 1 }}}
subjects: {{ last . | toJson }}
{{- end }}
{{- end }}

{{- $home := .Release.Namespace }}
{{- $operator := list (dict "kind" "ServiceAccount" "name" "reeval-operator" "namespace" $home) -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "reeval.metadata" (list . "reeval-operator" $home) | nindent 2 }}
{{- include "reeval.role" (list . "reeval-operator-services" $home "reeval.operatorHomeRules" $operator) }}
{{- include "reeval.role" (list . "reeval-user-records" $home "reeval.userHomeRules" .Values.users) }}
{{- range include "reeval.namespaces" . | fromJsonArray }}
{{- include "reeval.role" (list $ "reeval-operator" . "reeval.operatorRules" $operator) }}
{{- include "reeval.role" (list $ "reeval-user" . "reeval.userRules" $.Values.users) }}
{{- /* For `reeval shell`. In the release's own namespace it would open the operator's pod too. */}}
{{- if ne . $home }}
{{- include "reeval.role" (list $ "reeval-user-shell" . "reeval.shellRules" $.Values.users) }}
{{- end }}
{{- end }}
