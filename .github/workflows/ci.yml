name: CI
on: [push, pull_request]
jobs:
  ci:
    runs-on: ubuntu-latest
    container:
      image: debian:12
      options: --privileged # the tests make user and network namespaces
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@v4
      - run: apt-get update -qq && apt-get install -qq bzip2 ca-certificates
      - uses: mamba-org/setup-micromamba@v2
      - run: TEST_SEED=${GITHUB_SHA:0:8} bash .ci/run
        shell: bash
