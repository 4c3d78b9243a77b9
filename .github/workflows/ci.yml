name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  checks:
    runs-on: ubuntu-latest
    strategy:
      matrix:
        include:
          - { python: "3.11", lowest: "1" }
          - { python: "3.11", lowest: "" }
          - { python: "3.13", lowest: "" }
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - run: .ci/run
        env:
          LOWEST: ${{ matrix.lowest }}
