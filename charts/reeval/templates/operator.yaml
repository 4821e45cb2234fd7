{{- $settings := pick .Values "image" "imagePullPolicy" "sandbox" "supervisorResources" "attemptPods" "maxAttempts"
  "privateNetworks" "allowUnenforcedNetworkPolicy" "npmRegistry" "providerPatience" "schedulingPatience" "cacheSize"
  "recordRetention" }}
{{- if not (include "reeval.setsUids" .) }}
{{- $settings = set $settings "sandbox" (omit .Values.sandbox "uid") }}
{{- end }}
{{- $settings = merge $settings (dict
  "namespace" .Release.Namespace
  "namespaces" (include "reeval.namespaces" . | fromJsonArray)
  "operatorService" "reeval-operator"
  "gatewayService" "reeval-gateway"
  "keySecret" (include "reeval.keySecret" .)) -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "reeval.metadata" (list . "reeval-operator" .Release.Namespace) | nindent 2 }}
    app.kubernetes.io/component: operator
spec:
  # There is no leader election: two operators must never share the volume.
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {{ include "reeval.selector" "operator" }}
  template:
    {{- include "reeval.pod" (list . "operator") | nindent 4 }}
            - name: REEVAL_SETTINGS
              value: {{ toJson $settings | toJson }}
          command: [python3, -m, reeval_operator.controller]
          ports:
            - {name: metrics, containerPort: 8080}
            - {name: attempts, containerPort: 8081}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      serviceAccountName: reeval-operator
      terminationGracePeriodSeconds: 10
      volumes:
        - name: data
          persistentVolumeClaim: {claimName: {{ .Values.persistence.existingClaim | default "reeval-data" | quote }}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "reeval.metadata" (list . "reeval-operator" .Release.Namespace) | nindent 2 }}
    app.kubernetes.io/component: operator
spec:
  selector: {{ include "reeval.selector" "operator" }}
  # A running attempt must be able to hand in its result whatever the probes say.
  publishNotReadyAddresses: true
  ports:
    - {name: metrics, port: 8080}
    - {name: attempts, port: 8081}
{{- if not .Values.persistence.existingClaim }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "reeval.metadata" (list . "reeval-data" .Release.Namespace) | nindent 2 }}
  annotations: {helm.sh/resource-policy: keep}
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClassName }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests: {storage: {{ quote .Values.persistence.size }}}
{{- end }}
