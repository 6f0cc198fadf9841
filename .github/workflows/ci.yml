name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  linux:
    runs-on: ubuntu-latest
    timeout-minutes: 180
    container:
      image: golang:1.26-bookworm
      # The tests make namespaces, mount procfs, load BPF, look at the kernel's threads and set limits on cgroups.
      options: --privileged --pid=host --cgroupns=host
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
          fetch-depth: 0 # scripts/check-released builds earlier commits
      # The runner's user owns the checkout, and root builds it: without this, Go cannot stamp a version.
      - run: git config --global --add safe.directory "$GITHUB_WORKSPACE"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: .github/in-container .ci/run

  native:
    strategy:
      fail-fast: false
      matrix:
        os: [windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    env:
      CGO_ENABLED: 0
      PROCTREE_NO_SKIP: 1
      PROCTREE_MAY_LACK: a reused pid
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: "1.26"
      - id: build
        shell: bash
        run: |
          go build .
          go install ./internal/dev/eachtest
      # Each later step runs even if an earlier one has failed, and so does each test within a step.
      - name: Test
        timeout-minutes: 90
        env:
          PROCTREE_EXPORTER: ${{ github.workspace }}/proctree_exporter${{ runner.os == 'Windows' && '.exe' || '' }}
        # One package at a time: they all see each other's processes.
        run: go test -count=1 -p 1 -timeout 0 -exec "eachtest 5m" ./...
      - name: Try the installer and the module in Windows PowerShell 5.1
        if: ${{ !cancelled() && steps.build.outcome == 'success' && runner.os == 'Windows' }}
        timeout-minutes: 12
        shell: powershell
        run: ./scripts/checks/on-windows.ps1
      - name: Try the installer and the module in PowerShell 7
        if: ${{ !cancelled() && steps.build.outcome == 'success' && runner.os == 'Windows' }}
        timeout-minutes: 12
        shell: pwsh
        run: ./scripts/checks/on-windows.ps1

  release:
    if: github.ref_type == 'tag'
    needs: [linux, native]
    runs-on: ubuntu-latest
    timeout-minutes: 45
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      # On Debian 12, whose wixl is the one that the checks use.
      - name: Build the archives, the packages and the MSI
        run: |
          docker run --rm -v "$PWD:/src" -w /src -e GITHUB_REF_NAME golang:1.26-bookworm sh -ec '
            git config --global --add safe.directory /src
            scripts/checks/version "$GITHUB_REF_NAME" # which also installs wixl
            make dist && chown -R --reference=. dist'
      - uses: docker/setup-buildx-action@v3
      - name: Build the image
        run: |
          docker buildx build --platform linux/amd64,linux/arm64 --build-arg "REVISION=$GITHUB_SHA" \
            --tag "proctree_exporter:$(cat VERSION)" --output "type=oci,dest=dist/proctree_exporter-$(cat VERSION).image.tar" .
      - uses: azure/setup-helm@v4
      - run: helm package deploy/helm/proctree-exporter --destination dist
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          (cd dist && sha256sum proctree* >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
