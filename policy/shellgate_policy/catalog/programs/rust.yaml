# The Rust toolchain. A build may fetch the crates that Cargo.toml already names: that counts as running the
# project.
version: 1
shared:
  - &selection >-
    -p|--package= --workspace|--all --exclude= --lib --bins --bin= --examples --example= --tests --test=
    --benches --bench= --all-targets -F|--features= --all-features --no-default-features -r|--release
    --profile= -j|--jobs= --keep-going --target=project --target-dir=write --timings=? --message-format=
    --ignore-rust-version --future-incompat-report
  - &installs {effects: installs network, style: open, args: path...}
  - &publishes {effects: publishes network, style: open, args: path...}
  # What follows `--` goes to the compiler, which can be told to run a linker or to write anywhere.
  - &compiler-flags {"-[CZoL]*": unsafe, "--codegen*": unsafe, "--emit*": unsafe, "--out*": unsafe,
                     "--extern*": unsafe, "--sysroot*": unsafe, "--print*": unsafe, "@*": unsafe}
programs:
  cargo:
    effects: runs-project-code
    global: >-
      -v|--verbose -q|--quiet --color= --locked --offline --frozen --manifest-path=project -C=chdir
      --config=unsafe -Z=unsafe
    flags: -V|--version --list --explain=
    # A toolchain, which may also be given as a folder.
    matching: {"+*/*": unsafe, "+*": text}
    commands:
      build|b check|c: {flags: [*selection]}
      test|t bench:
        flags: [*selection, --doc --no-run --no-fail-fast]
        args: path...
        matching: {"--logfile*": unsafe}
      run|r: {flags: [*selection], style: ordered, args: path...}
      clippy fix rustc rustdoc:
        flags: [*selection, --fix --no-deps --allow-dirty --allow-staged --edition]
        args: text...
        matching: *compiler-flags
        when: [{flag: --fix, touches: [rewrite ., &rust-files filter *.rs]}]
      doc|d: {flags: [*selection, --no-deps --document-private-items]}
      expand: {flags: [*selection], args: text}
      fmt:
        effects: writes
        flags: --all --check -p|--package= --message-format=
        args: edit...
        default: .
        touches: *rust-files
        matching: {"--check": text, "-*": unsafe}
        when: [{flag: --check, effects: reads-only, args: read...}]
      nextest:
        commands:
          run|r list:
            flags:
              - *selection
              - -E|--filterset= -P= --no-fail-fast --no-capture --test-threads= --retries= --run-ignored=
            args: path...
      watch: {flags: -s|--shell=shell -c|--clear -q -w|--watch=list, args: command}
      miri: {commands: {test run: {flags: [*selection], args: path...}}}
      # By custom, an alias for a program in the workspace.
      xtask:
        style: ordered open
        args: path...
        grant: 1
        when:
          - {first: "*deploy* *publish* *release*", adds: publishes network}
          - {first: "install*", adds: installs}
      llvm-cov tarpaulin:
        flags: [*selection, --html --lcov --json --summary-only --out= --output-path=write --output-dir=write]
      insta: {commands: {test accept reject pending-snapshots: {flags: [*selection, --accept --check]}}}
      tree metadata pkgid locate-project verify-project machete:
        flags:
          - *selection
          - -i|--invert= -d|--duplicates -e|--edges= --depth= --prefix= --no-deps --format-version=
        args: text
      version help: reads-only
      clean: {effects: writes, flags: -p|--package= -r|--release --doc --target=, touches: delete-tree target}
      new init: {effects: writes, flags: --bin --lib --name= --edition= --vcs=, args: write, default: .}
      package: {flags: [*selection, -l|--list --allow-dirty --no-verify]}
      remove|rm:
        effects: writes
        flags: -p|--package= --dev --build
        args: text...
        touches: edit Cargo.toml
      search info audit outdated deny: {effects: reads-only network, flags: --limit=, args: text...}
      add update fetch vendor generate-lockfile install uninstall binstall: *installs
      publish owner login release: *publishes
      yank: {<<: *publishes, effects: publishes destructive network}

  rustc:
    effects: runs-project-code
    flags: >-
      -o=write --out-dir=write --edition= --crate-type= --crate-name= --cfg= --test --target= -g -O
      -A|--allow= -W|--warn= -D|--deny= -F|--forbid= --cap-lints= -C|--codegen= --emit= --print= --explain=
      --error-format= --color= -L=list(after=) -l= --extern=project(after=) -V|--version -v|--verbose
    args: project
    matching: {"@*": unsafe}
    when:
      - flag: -C=link* -C=dlltool* -C=llvm* -C=incremental* -C=profile* -C=extra* --emit=*=* --print=*=*
        caveat: it tells the compiler to run or write something else

  rustfmt:
    effects: writes
    flags: >-
      --check --edition= --style-edition= --emit= --config= --config-path=read --color= -l -q|--quiet
      -v|--verbose
    args: edit...
    when: [{flag: --check, effects: reads-only, args: read...}]

  rustup:
    flags: -V|--version
    commands:
      show which help: reads-only
      run: {effects: runs-project-code, args: text command}
      toolchain target component:
        commands:
          list: {effects: reads-only, flags: --installed -v|--verbose --toolchain=}
          add|install remove|uninstall link: *installs
      install update default override self: *installs

examples: |
  cargo test -p core parser -- --nocapture => runs-project-code
  cargo +nightly clippy --all-targets -- -D warnings => runs-project-code
  cargo clippy -- -C linker=./x            => runs-project-code, caveat
  cargo run --release -- --input data/a.txt => runs-project-code
  cargo build --config 'build.rustc-wrapper="x"' => runs-project-code, caveat
  cargo build --manifest-path ../other/Cargo.toml => runs-project-code, read ../other/Cargo.toml, caveat
  cargo fmt --check                        => reads-only, read .
  cargo add serde                          => network, installs
  cargo publish                            => network, publishes
  RUSTC_WRAPPER=./x cargo build            => runs-project-code, caveat, disguise
  rustc -O main.rs -o app                  => runs-project-code, read main.rs, write app
  rustc -C linker=./x main.rs              => runs-project-code, read main.rs, caveat
  rustup target add wasm32-wasip1          => network, installs
