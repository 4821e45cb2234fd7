# A GitHub Actions workflow that runs the same evals/ as pull-request.yaml each night, on main, at full size.
# Each run records its commit, so `reeval history` shows when a rate moved.
name: Nightly evals
on:
  schedule: [{cron: "17 2 * * *"}]
  workflow_dispatch:
permissions:
  contents: read
jobs:
  evals:
    runs-on: ubuntu-latest
    env:
      KUBECONFIG: /tmp/kubeconfig
    steps:
      - uses: actions/checkout@v4
      - name: Install the CLI
        env:
          SOURCE: ${{ vars.REEVAL_SOURCE }} # a wheel's URL, or git+https://...@TAG
        run: pipx install "$SOURCE"
      - name: Log in to the cluster
        env:
          CONFIG: ${{ secrets.REEVAL_KUBECONFIG }} # of a subject in the chart's `users`
        run: printenv CONFIG >"$KUBECONFIG"
      - name: Run the evals
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        # With exec, a cancelled job's signal reaches the CLI, which cancels the run.
        run: exec reeval run evals/ --profile nightly -o results
      - if: ${{ !cancelled() && hashFiles('results/record.json') != '' }}
        run: reeval show results --format html >results/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: evals, path: results}
