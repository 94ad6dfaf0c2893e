# What it means when a command sets a variable that the program's own entry does not describe.
# An exact name is tried first, then the globs in order. Any other variable is taken for plain data.
version: 1

every_program:
  PATH LD_* DYLD_* GCONV_PATH GLIBC_TUNABLES LOCPATH NLSPATH MALLOC_TRACE HOSTALIASES: unsafe
  # Any program may turn out to be a shell script.
  BASH_ENV BASH_FUNC_* BASHOPTS SHELLOPTS PS4 ZDOTDIR: unsafe
  # Changes how arguments are read.
  POSIXLY_CORRECT _POSIX2_VERSION GREP_OPTIONS SIMPLE_BACKUP_SUFFIX: unsafe
  TMPDIR: write

# Programs that do more than read local files: they load configuration, start others or use the network.
launchers:
  GIT_AUTHOR_* GIT_COMMITTER_* GIT_TERMINAL_PROMPT GIT_OPTIONAL_LOCKS GIT_CONFIG_NOSYSTEM NO_PROXY no_proxy: text
  PAGER GIT_PAGER MANPAGER EDITOR VISUAL GIT_EDITOR BROWSER CC CXX AR LD: shell
  PYTHONPATH NODE_PATH CLASSPATH PERL5LIB RUBYLIB: project(each:)
  XDG_CACHE_HOME XDG_DATA_HOME XDG_STATE_HOME: write
  HOME XDG_* GIT_* SSH_* LESS* PYTHONHOME PYTHONSTARTUP PYTHONINSPECT PERL5OPT RUBYOPT MAKEFILES: unsafe
  NODE_OPTIONS JAVA_TOOL_OPTIONS _JAVA_OPTIONS JDK_JAVA_OPTIONS MAKEFLAGS GNUMAKEFLAGS OPENSSL_*: unsafe
  npm_config_* NPM_CONFIG_* SSL_CERT_* SSLKEYLOGFILE *_CA_BUNDLE *_PROXY *_proxy: unsafe
  RUSTC *_WRAPPER *PAGER *EDITOR *ASKPASS *_COMMAND *_OPTS *_OPTIONS: unsafe
