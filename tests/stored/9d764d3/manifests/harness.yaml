apiVersion: reeval.dev/v1alpha1
kind: EvalRun
metadata: {name: harness}
spec:
  harnesses:
    - {kind: codex, model: gpt-5.5, baseURL: "http://models.test:41469", apiKey: {secretRef: {name: model, key: key}}}
  budget: {usd: "1"}
  environments:
    - name: skilled
      spec:
        skills:
          - {name: greet, directory: ./greet}
  evals:
    - name: uses the skill
      environment: skilled
      steps:
        - send: Write hello.txt.
        - usedSkill: greet
        - hasFile: {path: hello.txt, contains: hello}
