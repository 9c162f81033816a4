name: Test

on:
  push:
    branches: ["**"]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: ${{ matrix.command }}
    runs-on: ubuntu-24.04
    container: {image: "debian:12", options: --init}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        command: [.ci/run, ./dev includes, ./dev portable, ./dev release]
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      - run: ${{ matrix.command }}

  dashboards:
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with: {persist-credentials: false}
      # Both share the host's network, since the demo's Prometheus listens on loopback only.
      - name: Start Grafana
        run: >-
          docker run --detach --network=host --env=GF_SERVER_HTTP_ADDR=127.0.0.1
          --env=GF_AUTH_ANONYMOUS_ENABLED=true grafana/grafana:12.3.1
      - name: Import each dashboard and take its picture
        run: >-
          docker run --init --network=host --volume="$PWD:/source" debian:12
          /source/dev screenshots http://127.0.0.1:3000
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        if: ${{ !cancelled() }}
        with: {name: screenshots, path: build/screenshots}
