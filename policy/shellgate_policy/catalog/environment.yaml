# What it means when a command sets a variable that the program's own entry does not describe.
# An exact name is tried first, then the globs in order. Any other variable is taken for plain data.
version: 1

every_program:
  PATH LD_LIBRARY_PATH DYLD_LIBRARY_PATH: search-path
  LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH MALLOC_TRACE HOSTALIASES: unsafe
  # Any program may turn out to be a script, or to start a toolchain.
  BASH_ENV BASH_FUNC_* BASHOPTS SHELLOPTS PS4 ZDOTDIR PERL5OPT PERL5DB PERL5LIB PERLLIB RUBYOPT: unsafe
  PYTHONHOME PYTHONUSERBASE NODE_OPTIONS *JAVA_*OPTIONS GOFLAGS RUSTUP_*: unsafe
  # Changes how arguments are read.
  POSIXLY_CORRECT _POSIX2_VERSION GREP_OPTIONS SIMPLE_BACKUP_SUFFIX: unsafe
  TMPDIR: write
  CI DEBUG TERM COLUMNS LINES NO_COLOR FORCE_COLOR LANG LC_* TZ NODE_ENV RUST_LOG RUST_BACKTRACE: text

# Programs that do more than read local files: they load configuration, start others or use the network.
# Every toolchain's variables are here, since `make test` may start any of them.
launchers:
  PAGER GIT_PAGER MANPAGER EDITOR VISUAL GIT_EDITOR BROWSER CC CXX AR LD: shell
  XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME *_CACHE_DIR: write
  GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_CONFIG_NOSYSTEM NO_PROXY no_proxy: text
  GIT_COMMIT GIT_SHA GIT_BRANCH GIT_TAG: text
  HOME XDG_* GIT_* SSH_* LESS* OPENSSL_* SSL_CERT_* SSLKEYLOGFILE *_CA_BUNDLE: unsafe
  # C
  CFLAGS CXXFLAGS CPPFLAGS LDFLAGS LDLIBS CGO_CFLAGS CGO_CXXFLAGS CGO_LDFLAGS: pasted
  PKG_CONFIG_PATH PKG_CONFIG_LIBDIR: project(each:)
  CMAKE_BUILD_TYPE CMAKE_BUILD_PARALLEL_LEVEL CMAKE_GENERATOR: text
  MAKEFILES MAKEFLAGS GNUMAKEFLAGS MFLAGS PKG_CONFIG COMPILER_PATH GCC_EXEC_PREFIX CMAKE_*: unsafe
  # Go
  CGO_ENABLED: text
  GOWORK: project
  GOCACHE GOTMPDIR GOCOVERDIR GOMODCACHE GOBIN GOLANGCI_LINT_CACHE: write
  GOPATH: write(each:)
  GOROOT GOENV GOPROXY GOSUMDB GOTOOLCHAIN GOCACHEPROG GOAUTH GOINSECURE GOVCS GORACE: unsafe
  GCCGO GOPACKAGESDRIVER CGO_*: unsafe
  # Java
  CLASSPATH: project(each:)
  JAVA_HOME MAVEN_* MVNW_* GRADLE_* SBT_*: unsafe
  # JavaScript
  NODE_PATH: project(each:)
  NODE_V8_COVERAGE: write
  npm_config_loglevel npm_config_color npm_config_progress npm_config_update_notifier: text
  "[Nn][Pp][Mm]_[Cc][Oo][Nn][Ff][Ii][Gg]_* pnpm_config_* YARN_* BUN_* COREPACK_* *_BINARY_PATH": unsafe
  # Python
  PYTHONPATH: project(each:)
  COVERAGE_RCFILE PYLINTRC: project
  PYTHONPYCACHEPREFIX COVERAGE_FILE: write
  PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONIOENCODING PYTHONUTF8 PYTHONDEVMODE: text
  PYTHONFAULTHANDLER PYTHONWARNINGS PYTHONASYNCIODEBUG PYTHONTRACEMALLOC PYTHONNOUSERSITE: text
  PYTHON_VERSION PYTHON_COLORS PYTHON_GIL PYTHONSAFEPATH PYTHONOPTIMIZE: text
  PIP_DISABLE_PIP_VERSION_CHECK UV_NO_SYNC UV_FROZEN UV_OFFLINE UV_LINK_MODE: text
  PYTHON?* PYTEST_ADDOPTS PYTEST_PLUGINS PIP_* UV_*: unsafe
  # Ruby and Perl
  RUBYLIB PERL5LIB: project(each:)
  # Rust
  CARGO_TARGET_DIR: write
  CARGO_INCREMENTAL CARGO_TERM_* CARGO_BUILD_JOBS CARGO_NET_OFFLINE CARGO_PROFILE_*: text
  CARGO* RUSTC* RUSTDOC* RUSTFLAGS RUSTFMT: unsafe
  "*_WRAPPER *PAGER *EDITOR *ASKPASS *_COMMAND *_OPTS *_OPTIONS *_PROXY *_proxy": unsafe

# Whatever its role, a variable needs no look if each word of its value fits this regular expression.
harmless_words:
  RUSTFLAGS RUSTDOCFLAGS: >-
    -[ADWF][\w:-]* | [\w:]+ | --(cfg|allow|warn|deny|cap-lints)(=[\w:]+)? | -C
    | (-C)?(target-cpu|target-feature|opt-level|debuginfo|debug-assertions|overflow-checks)=[\w+,.-]+
  RUSTUP_TOOLCHAIN: stable | beta | nightly
  GOFLAGS: --?(mod|count|tags|buildvcs|p|timeout|vet|shuffle)=[\w,]+ | -(race|v|short|trimpath|cover)
  GOTOOLCHAIN: local | auto
  GOPROXY GOWORK: "off"
  NODE_OPTIONS: >-
    --max[-_](old|semi)[-_]space[-_]size=\d+ | --(no|trace)-(warnings|deprecation) | --enable-source-maps
    | --(no-)?experimental-(vm-modules|strip-types|fetch|webstorage) | --openssl-legacy-provider | --expose-gc
  JAVA_OPTS JAVA_TOOL_OPTIONS JDK_JAVA_OPTIONS _JAVA_OPTIONS MAVEN_OPTS GRADLE_OPTS SBT_OPTS: >-
    -X(mx|ms|ss)\w+ | -XX:Max\w+=\w+ | -XX:[+-]Use\w+GC | -ea
    | -D(file\.encoding|user\.(language|country|timezone)|java\.awt\.headless|org\.gradle\.daemon)=[\w-]+
  JAVA_HOME: /usr/lib/jvm/\w[\w.-]* | /Library/Java/JavaVirtualMachines/\w[\w.-]*/Contents/Home
  PYTEST_ADDOPTS: -[qvxsl]+ | -r[a-zA-Z]+ | --(tb|maxfail|color|durations)=\w+ | --no-cov | --no-header
  PYTHONBREAKPOINT: "0"
  MAKEFLAGS: -[jks]\d*
  ASAN_OPTIONS UBSAN_OPTIONS LSAN_OPTIONS TSAN_OPTIONS MSAN_OPTIONS GORACE: ((?!\w*(path|dir|include))\w+=\d+[:,]?)+
  PYTHON: python[\d.]*
