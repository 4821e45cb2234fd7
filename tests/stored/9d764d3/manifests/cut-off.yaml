apiVersion: reeval.dev/v1alpha1
kind: EvalRun
metadata: {name: cut-off}
spec:
  concurrency: 1
  harnesses:
    - {kind: command, id: script, run: sh}
  environments:
    - name: prepared
      spec:
        files:
          - {path: notes.txt, content: hello}
        setup: [cp notes.txt built.txt]
        env:
          - {name: SIGNAL, secretRef: {name: signal, key: key}, to: agent}
  environment: prepared
  evals:
    - name: waits for a signal
      cases:
        - {name: first, vars: {ready: "true"}}
        - {name: second, vars: {ready: test $SIGNAL = go-ahead-now}}
        - {name: third, vars: {ready: test $SIGNAL = go-ahead-now}}
      steps:
        - send: $(ready) || sleep 600; cp built.txt hello.txt
        - run: grep -x hello hello.txt
