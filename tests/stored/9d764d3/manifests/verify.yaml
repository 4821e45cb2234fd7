apiVersion: reeval.dev/v1alpha1
kind: Eval
metadata: {name: fixes-typos}
spec:
  casesFrom: {directory: ./cases}
  files:
    - {path: ., case: start}
  solution:
    files:
      - {path: ., case: fixed}
  steps:
    - sendFrom:
        - case: task.md
    - run: grep -x hello word.txt
---
apiVersion: reeval.dev/v1alpha1
kind: EvalRun
metadata: {name: verify}
spec:
  harnesses:
    - {kind: command, id: script, run: "true"}
