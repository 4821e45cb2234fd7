apiVersion: reeval.dev/v1alpha1
kind: Environment
metadata: {name: plain}
spec:
  workspace: {repo: "http://git.test:46223/shop", ref: main, path: app, init: true}
  setup: [echo ready | tee built.txt]
  egress: {mode: deny-all}
---
apiVersion: reeval.dev/v1alpha1
kind: Environment
metadata: {name: guided}
spec:
  extends: plain
  rules: {content: Greet warmly.}
  skills:
    - {name: greet, directory: ./greet}
---
apiVersion: reeval.dev/v1alpha1
kind: EvalRun
metadata: {name: compare}
spec:
  harnesses:
    - kind: command
      id: script
      run: 'echo "$(cat) $(grep -os warmly ~/AGENTS.md)" | tee greeting.txt'
  judge:
    model: anthropic/claude-sonnet-5
    baseURL: http://models.test:43465
    apiKey: {secretRef: {name: model, key: key}}
  evals:
    - name: greets
      runs: 2
      compare: {baseline: plain, variants: [guided]}
      cases:
        - {name: english, vars: {word: Hello}}
        - {name: greek, vars: {word: Γειά}}
      steps:
        - send: $(word)
        - {name: is a greeting, judge: {question: "Is it a greeting?"}}
        - diff: {within: [greeting.txt]}
        - {name: is warm, run: grep warmly greeting.txt}
