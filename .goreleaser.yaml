# `make dist` builds dist/ from this. Nothing is published.
version: 2
project_name: pipelain-mcp

before:
  hooks:
    - go run ./internal/notices bin/THIRD-PARTY-NOTICES.txt

builds:
  - main: ./cmd/pipelain-mcp
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64, windows_amd64, windows_arm64]
    env: [CGO_ENABLED=0]
    flags: [-trimpath, -buildvcs=auto]
    ldflags: ["-s -w -X github.com/pipelain/pipelain-mcp/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"
    hooks:
      # Under the names that the plugin's launcher looks for.
      post:
        - mkdir -p dist/libexec
        - ln -f "{{ .Path }}" "dist/libexec/pipelain-mcp-{{ .Os }}-{{ .Arch }}{{ .Ext }}"

archives:
  - id: program
    format_overrides:
      - goos: windows
        formats: [zip]
    files:
      - README*
      - LICENSE*
      - CHANGELOG*
      - docs/*.md
      - { src: bin/THIRD-PARTY-NOTICES.txt, strip_parent: true }

  # A marketplace that either host can add as it is unpacked.
  - id: plugin
    meta: true
    name_template: pipelain-plugin_{{ .Version }}
    wrap_in_directory: pipelain-plugin
    files:
      - .claude-plugin/marketplace.json
      - .agents/plugins/marketplace.json
      - plugin/.claude-plugin/*
      - plugin/.codex-plugin/*
      - plugin/hooks/*
      - plugin/libexec/*
      - plugin/skills
      - LICENSE*
      - { src: dist/libexec/*, dst: plugin/libexec, strip_parent: true }
      - { src: bin/THIRD-PARTY-NOTICES.txt, dst: plugin, strip_parent: true }

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ incminor .Version }}-dev.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
