name: CI
on:
  push:
    branches: [main]
  pull_request:
  workflow_call:
permissions:
  contents: read
jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # The tests need the cluster in Linux namespaces, which needs root on Debian. Beside Docker, kind would be chosen.
    container:
      image: python:3.11-bookworm
      options: --privileged --cgroupns=host --volume /root/.cache --volume /var/lib/containers
    steps:
      - uses: actions/checkout@v4
      - run: .ci/run
