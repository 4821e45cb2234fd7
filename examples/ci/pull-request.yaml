# A GitHub Actions workflow: copy it to .github/workflows/ in the repository that holds your evals/.
# It compares the pull request with main, and fails if that is worse. The verdict appears in the job's summary.
name: Evals
on:
  pull_request:
    branches: [main]
permissions:
  contents: read
concurrency:
  group: evals-${{ github.ref }}
  cancel-in-progress: true
jobs:
  evals:
    # A fork's pull request gets no secrets, and whoever may create an EvalRun may use its namespace's Secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    env:
      KUBECONFIG: /tmp/kubeconfig
    steps:
      - uses: actions/checkout@v4
      - name: Fetch main, which is the baseline
        run: git fetch --depth=1 origin +main:refs/remotes/origin/main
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
        run: exec reeval run evals/ --profile pr -o results
      - if: ${{ !cancelled() && hashFiles('results/record.json') != '' }}
        run: reeval show results --format html >results/report.html
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v4
        with: {name: evals, path: results}
