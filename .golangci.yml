version: "2"

run:
  timeout: 10m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/tlv/tlv]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable: [depguard, errorlint, funlen, gocognit, gocritic, godox, misspell, nolintlint, revive, unconvert]
  exclusions:
    presets: [std-error-handling]
  settings:
    funlen:
      lines: 90
      statements: 60
    gocognit:
      min-complexity: 35
    misspell:
      locale: US
      ignore-rules:
        - rela # ELF's relocations with addends
        - signalled # released API
        - optimised # released message text
        - initialised # released message text
        - optimisation # released message text
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the layers, which are the folders of internal/. A rule names one layer and
      # the folders below it, so a new package needs no edit here. Tests may import across layers.
      rules:
        delve:
          deny:
            - pkg: github.com/go-delve/delve/pkg/proc
              desc: it links in eBPF and telemetry
            - pkg: github.com/go-delve/delve/pkg/dwarf/line
              desc: internal/dwarf/die reads line tables, one unit at a time
        test:
          files: ["!$test", "!**/internal/test/**"]
          deny: [{pkg: github.com/tlv/tlv/internal/test}]
        proc:
          files: ["!$test", "**/internal/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/proc}]
        ui:
          files: ["!$test", "**/internal/{debugger,eval,symbols,dwarf,target,objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/ui}]
        debugger:
          files: ["!$test", "**/internal/{eval,symbols,dwarf,target,objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/debugger}]
        eval:
          files: ["!$test", "**/internal/{symbols,dwarf,target,objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/eval}]
        symbols:
          files: ["!$test", "**/internal/{dwarf,target,objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/symbols}]
        dwarf:
          files: ["!$test", "**/internal/{target,objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/dwarf}]
        target:
          files: ["!$test", "**/internal/{objfile,machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/target}]
        objfile:
          files: ["!$test", "**/internal/{machine,base}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny: [{pkg: github.com/tlv/tlv/internal/objfile}]
        machine:
          files: ["!$test", "**/internal/base/**"]
          deny: [{pkg: github.com/tlv/tlv/internal/machine}]
        small-public-packages: # each works without the others
          files: ["!$test", "**/{tls,dwarfeval,ptrace}/*.go", "**/internal/{machine,base}/**"]
          deny:
            - pkg: github.com/tlv/tlv/tls
            - pkg: github.com/tlv/tlv/dwarfeval
            - pkg: github.com/tlv/tlv/ptrace
