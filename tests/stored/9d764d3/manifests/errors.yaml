apiVersion: reeval.dev/v1alpha1
kind: EvalRun
metadata: {name: errors}
spec:
  harnesses:
    - {kind: command, id: script, run: sh}
  evals:
    - name: loses its pod
      steps:
        - send: sleep 12; echo hello >hello.txt
        - run: grep -x hello hello.txt
    - name: lacks a ConfigMap
      files:
        - {path: data, configMap: {name: late}}
      steps:
        - send: cat data/word
        - reply: {contains: hello}
