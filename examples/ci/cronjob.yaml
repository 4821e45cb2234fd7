# With no CI system: each night, runs every Eval in the namespace that is labelled `suite: nightly`. It needs a Secret:
#   kubectl create secret generic anthropic --from-literal=api-key="$ANTHROPIC_API_KEY"
# The Job only creates the run. `kubectl get evalruns` and `reeval history` have the results.
apiVersion: v1
kind: ServiceAccount
metadata: {name: nightly-evals}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: nightly-evals}
rules:
  - {apiGroups: [reeval.dev], resources: [evalruns], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: nightly-evals}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: nightly-evals}
subjects:
  - {kind: ServiceAccount, name: nightly-evals}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: nightly-evals}
data:
  run.yaml: |
    apiVersion: reeval.dev/v1alpha1
    kind: EvalRun
    metadata: {generateName: nightly-}
    spec:
      harnesses:
        - {kind: claude-code, model: claude-sonnet-5, apiKey: {secretRef: {name: anthropic, key: api-key}}}
      evalSelector: {matchLabels: {suite: nightly}}
      budget: {usd: "50", duration: 4h}
      ttlSecondsAfterFinished: 604800
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly-evals}
spec:
  schedule: "17 2 * * *"
  jobTemplate:
    spec:
      backoffLimit: 0 # a second try could pay for a second run
      template:
        spec:
          serviceAccountName: nightly-evals
          restartPolicy: Never
          securityContext: {runAsNonRoot: true, runAsUser: 10001, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: create
              image: registry.k8s.io/kubectl:v1.34.3
              args: [create, --filename=/evals/run.yaml]
              resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 256Mi}}
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
              volumeMounts: [{name: run, mountPath: /evals}]
          volumes: [{name: run, configMap: {name: nightly-evals}}]
