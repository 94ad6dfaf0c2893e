# Shells, and interpreters that belong to no tool chain in this catalog.
version: 1
shared:
  shell: &shell
    effects: reads-only
    harmless: true
    flags: >-
      -c -s -e -u -x -v -n -l|--login -o= --norc --noprofile --posix -O=unsafe --rcfile|--init-file=unsafe
    matching: {"+*": unsafe}
    args: script
    default: "-"
    env: {ENV: unsafe, HOME: unsafe}
    when:
      - {flag: -l, other_variables: unsafe}  # a profile loads files that any variable may name
      - {flag: -s, args: text..., touches: script -}
      - {flag: -c, args: shell}
      - {flag: -n, without: -c, args: read path...}
      - {flag: -o, without: -o=pipefail -o=errexit -o=nounset -o=xtrace, touches: unsafe -o}
      - {first: "-", arg: "[!-]* -?*", touches: unsafe -}
programs:
  bash|rbash: {<<: *shell, language: bash}
  sh|dash|ash: {<<: *shell, language: sh}
  zsh ksh mksh: {<<: *shell, language: zsh}
  source|.: {effects: runs-project-code, language: bash, args: script}
  fish csh tcsh pwsh|powershell nu:
    caveat: it is a shell whose language cannot be read
    style: words
    flags: -c|--command|-Command=opaque
    args: script
    default: "-"
  lua Rscript:
    effects: runs-project-code
    flags: -e|-r=code -w -c -l -v
    args: script
    default: "-"
    when:
      - {flag: -e, args: path...}
      - {flag: -v, operands: 0, args: text, effects: reads-only}
  osascript expect vim|vi|nvim|ex nano emacs ed tmux screen:
    caveat: it runs commands in a language of its own
    style: open words
    interactive: true
    args: path...
    grant: never

examples: |
  bash -lc 'cat a | wc -l'          => reads-only, run cat, run wc, read a
  sh -c 'cat "$1"' _ a              => reads-only, run cat, read a
  bash scripts/build.sh --fast      => runs-project-code, read scripts/build.sh
  bash /opt/install.sh              => runs-project-code, read /opt/install.sh, caveat
  bash -n a.sh                      => reads-only, read a.sh
  bash -O dotglob -c true           => reads-only, run true, caveat, opaque
  cat a | sh                        => reads-only, read a, run sh, opaque
  source env.sh                     => runs-project-code, read env.sh
