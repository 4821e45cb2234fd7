apiVersion: v2
name: reeval
description: Evaluates how coding agents use your tools, and whether a change helped.
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
keywords: [evals, coding-agents, operator]
