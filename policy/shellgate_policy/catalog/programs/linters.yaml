# Linters, formatters and generators for shell scripts, Protocol Buffers and configuration files.
version: 1
programs:
  shellcheck:
    effects: reads-only
    flags: >-
      -a|--check-sourced -x|--external-sources -C|--color=? -e|--exclude= -i|--include= -f|--format=
      -o|--enable= -P|--source-path= -s|--shell= -S|--severity= --norc --rcfile=read -V|--version
    args: read...

  shfmt:
    effects: reads-only
    style: go
    flags: -l|-list -w|-write -d|-diff -s|-simplify -i|-indent= -ln= -p -bn -ci -sr -kp -fn -f|-find
    args: read...
    when: [{flag: -w, args: edit...}]

  bats:
    effects: runs-project-code
    flags: -f|--filter= -r|--recursive -t|--tap -T|--timing -j|--jobs=
    args: project...

  yamllint hadolint:
    effects: reads-only
    env: {PYTHONPATH: "project(each:)"}
    flags: -c|--config|--config-file=read -d= -f|--format= -s|--strict --ignore=
    args: read...

  actionlint:
    effects: reads-only
    style: go
    flags: -color -no-color -oneline -verbose -ignore= -format=
    args: read...

  buf:
    global: --path=list --exclude-path= --error-format= --config=path -v|--verbose --debug
    commands:
      lint ls-files: {effects: runs-project-code, args: source}
      build: {effects: reads-only, flags: -o|--output=write(before#), args: source}
      breaking: {effects: runs-project-code, flags: --against=location, args: source}
      format:
        effects: reads-only
        flags: -w|--write -d|--diff --exit-code
        args: read
        default: .
        when: [{flag: -w, args: edit}]
      generate:
        effects: runs-project-code
        flags: --template=project -o|--output=write --include-imports
        args: source
        when: [{flag: "--template=*[{:]*", caveat: its template is given inline}]
      dep mod: installs network
      push: {effects: publishes network, style: open, args: read}

  protoc|python:grpc_tools.protoc:
    effects: writes
    flags: >-
      -I|--proto_path=list -o|--descriptor_set_out=write --include_imports --include_source_info --decode=
      --decode_raw --encode= --experimental_allow_proto3_optional --plugin=unsafe --cpp_out=write
      --java_out=write --kotlin_out=write --csharp_out=write --ruby_out=write --python_out=write
      --pyi_out=write --grpc_python_out=write --mypy_out=write --go_out=write --go_opt= --go-grpc_out=write
      --go-grpc_opt=
    args: read...
    matching: {"@*": unsafe}
    when:
      - flag: --go_out=*:* --go-grpc_out=*:* --python_out=*:* --cpp_out=*:* --java_out=*:*
        caveat: an output folder is mixed with options

examples: |
  shellcheck -x run.sh                     => reads-only, read run.sh
  shfmt -w -i 2 run.sh                     => writes, read run.sh, write run.sh
  buf lint                                 => runs-project-code
  buf format -w                            => writes, read ., write ., write ./**
  buf push                                 => network, publishes
  protoc -I protos --go_out=gen protos/a.proto => writes, list protos, read protos/a.proto, write gen
  protoc --plugin=./x a.proto              => writes, read a.proto, caveat
