version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - gocognit
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - thelper
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        - (github.com/go-kit/log.Logger).Log
    gocognit:
      min-complexity: 30
    nolintlint:
      require-explanation: true
      require-specific: true
    thelper:
      tb: {name: false, begin: false}
      test: {begin: false}
      benchmark: {begin: false}
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/proctreeexporter/proctree_exporter]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
run:
  build-tags: [systemdvm, wine]
  allow-parallel-runners: true
