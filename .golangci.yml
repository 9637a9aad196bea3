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
      ignore-rules: [rela] # ELF's relocations with addends
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports point down the layers, from the views to the contracts. Each rule lists
      # the layers that may not import what it denies. Tests may import across layers.
      rules:
        delve:
          deny:
            - pkg: github.com/go-delve/delve/pkg/proc
              desc: it links in eBPF and telemetry
            - pkg: github.com/go-delve/delve/pkg/dwarf/line
              desc: internal/die reads line tables, one unit at a time
        lab:
          files: ["!$test", "!**/internal/lab/**"]
          deny:
            - pkg: github.com/tlv/tlv/internal/lab
              desc: the lab is for tests only
        front-door:
          files: ["!$test", "**/internal/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/proc
        views:
          files: ["!$test", "**/internal/{command,session,control,program,stack,expr,render,printers,value,debuginfo,access,unwind,cxxname,dieindex,dietype,die,finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/cli
            - pkg: github.com/tlv/tlv/internal/repl
            - pkg: github.com/tlv/tlv/internal/dap
            - pkg: github.com/tlv/tlv/internal/top
            - pkg: github.com/tlv/tlv/internal/inspect
            - pkg: github.com/tlv/tlv/internal/script
        commands:
          files: ["!$test", "**/internal/{session,control,program,stack,expr,render,printers,value,debuginfo,access,unwind,cxxname,dieindex,dietype,die,finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/command
        sessions:
          files: ["!$test", "**/internal/{program,stack,expr,render,printers,value,debuginfo,access,unwind,cxxname,dieindex,dietype,die,finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/session
            - pkg: github.com/tlv/tlv/internal/control
            - pkg: github.com/tlv/tlv/internal/view
            - pkg: github.com/tlv/tlv/internal/open
        programs:
          files: ["!$test", "**/internal/{expr,render,printers,value,debuginfo,access,unwind,cxxname,dieindex,dietype,die,finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/program
            - pkg: github.com/tlv/tlv/internal/stack
        values:
          files: ["!$test", "**/internal/{cxxname,dieindex,dietype,die,finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/expr
            - pkg: github.com/tlv/tlv/internal/render
            - pkg: github.com/tlv/tlv/internal/printers
            - pkg: github.com/tlv/tlv/internal/value
            - pkg: github.com/tlv/tlv/internal/debuginfo
            - pkg: github.com/tlv/tlv/internal/access
            - pkg: github.com/tlv/tlv/internal/unwind
        entries:
          files: ["!$test", "**/internal/{finder,elffile,wasmfile,cache,backend,object,ctype,arch,monitor,fault}/**", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/cxxname
            - pkg: github.com/tlv/tlv/internal/die
        back-ends-and-files:
          files: ["!$test", "**/internal/{backend,object,ctype,arch,monitor,fault}/*.go", "**/{tls,dwarfeval,ptrace}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/internal/backend/
            - pkg: github.com/tlv/tlv/internal/finder
            - pkg: github.com/tlv/tlv/internal/elffile
            - pkg: github.com/tlv/tlv/internal/wasmfile
            - pkg: github.com/tlv/tlv/internal/cache
        contracts:
          files: ["!$test", "**/internal/{backend,object,ctype,arch,monitor,fault}/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/tls
            - pkg: github.com/tlv/tlv/dwarfeval
            - pkg: github.com/tlv/tlv/ptrace
        tls-stands-alone:
          files: ["!$test", "**/tls/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/dwarfeval
            - pkg: github.com/tlv/tlv/ptrace
            - pkg: github.com/tlv/tlv/internal/backend
        dwarfeval-stands-alone:
          files: ["!$test", "**/dwarfeval/*.go"]
          deny:
            - pkg: github.com/tlv/tlv/tls
            - pkg: github.com/tlv/tlv/ptrace
            - pkg: github.com/tlv/tlv/internal/backend
