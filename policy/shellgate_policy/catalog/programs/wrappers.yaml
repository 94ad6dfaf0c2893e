# Programs whose job is to run another command.
version: 1
programs:
  env:
    effects: reads-only
    harmless: true
    style: prefixes ordered
    flags: -i|-|--ignore-environment -0|--null -u|--unset= -C|--chdir=chdir -v|--debug -S|--split-string=shell
    matching: {"*=*": assign}
    args: command
    when:
      - {flag: -S, caveat: "`-S` splits its text by rules of its own", touches: "unsafe -S"}
  timeout|gtimeout:
    effects: reads-only
    harmless: true
    style: prefixes ordered
    flags: -s|--signal= -k|--kill-after= -p|--preserve-status -f|--foreground -v|--verbose
    args: text command
  nice: {effects: reads-only, harmless: true, style: prefixes, flags: -n|--adjustment|-NUM=, args: command}
  ionice: {effects: reads-only, harmless: true, flags: -c|--class= -n|--classdata= -t|--ignore, args: command}
  taskset: {effects: reads-only, harmless: true, style: ordered, flags: -c|--cpu-list, args: text command}
  chrt: {effects: privileged, style: ordered, flags: -b -f -i -o -r, args: text command}
  nohup unbuffer chronic command builtin exec: {effects: reads-only, harmless: true, args: command}
  caffeinate: {effects: reads-only, harmless: true, flags: -d -i -m -s -u -t=, args: command}
  setsid: {effects: reads-only, harmless: true, style: prefixes, flags: -c|--ctty -f|--fork -w|--wait, args: command}
  stdbuf:
    effects: reads-only
    harmless: true
    style: prefixes
    flags: -i|--input= -o|--output= -e|--error=
    args: command
  time|gtime:
    effects: reads-only
    harmless: true
    style: prefixes
    flags: -p|--portability -v|--verbose -f|--format= -o|--output=write -a|--append -q|--quiet -l -h
    args: command
  busybox toybox: {effects: reads-only, harmless: true, args: command}
  xvfb-run: {effects: reads-only, harmless: true, flags: -a|--auto-servernum -n|--server-num=, args: command}
  flock:
    effects: writes
    harmless: true
    flags: >-
      -s|--shared -x|-e|--exclusive -u|--unlock -n|--nb|--nonblock -w|--wait|--timeout=
      -E|--conflict-exit-code= -o|--close -F|--no-fork --verbose -c|--command=shell
    args: write command
    env: {SHELL: unsafe}
  watch:
    effects: reads-only
    harmless: true
    style: prefixes
    flags: >-
      -n|--interval= -d|--differences=? -b|--beep -c|--color -e|--errexit -g|--chgexit -p|--precise
      -t|--no-title -w|--no-wrap -x|--exec
    args: shell
    when:
      - {flag: -x, args: command}
  xargs|gxargs:
    effects: reads-only
    harmless: true
    language: xargs
    style: prefixes
    flags: >-
      -0|--null -a|--arg-file=read -d|--delimiter= -E= -e|--eof=? -I= -i|--replace=? -L= -l|--max-lines=?
      -n|--max-args= -P|--max-procs= -r|--no-run-if-empty -s|--max-chars= -t|--verbose -x|--exit
    args: command
    default: echo
  parallel:
    effects: reads-only
    caveat: it builds shell commands from its arguments and its input
    flags: -j|--jobs= -k|--keep-order -0|--null -n= -N= --bar --eta --tag --halt= -q|--quote
    args: shell
    touches: shell $COMMANDS
  concurrently: {effects: runs-project-code, style: open, args: opaque...}
  ccache sccache fakeroot torsocks proxychains|proxychains4 dbus-run-session ssh-agent eatmydata entr:
    caveat: &surroundings it changes the surroundings of the command that it runs
    args: command
  arch: {effects: reads-only, style: words, flags: -x86_64 -arm64, args: command}
  prlimit numactl firejail watchexec:
    {caveat: *surroundings, style: open, args: command}
  setarch faketime runcon: {caveat: *surroundings, style: ordered, args: text command}
  dotenv: {caveat: *surroundings, flags: -e|-f=read, args: command, commands: {run: {args: command}}}
  direnv: {commands: {exec: {caveat: *surroundings, args: text command}}}
  asdf rbenv pixi devbox: {commands: {exec run: {caveat: *surroundings, args: command}}}
  nix-shell: {caveat: *surroundings, style: open, flags: --run|--command=shell, args: path...}
  perf:
    effects: writes
    commands:
      stat record: {flags: -e|--event= -r|--repeat= -F|--freq= -o|--output=write -g -d --call-graph=, args: command}
      report script annotate: {effects: reads-only, flags: -i|--input=read --stdio --no-children --sort=}
  strace ltrace:
    effects: reads-only
    flags: -f -c -t -T -r -y -v -q -e= -s= -o=write -p=
    args: command
    when:
      - {flag: -p, adds: privileged}
      - {flag: "-o=[|!]* -e=*inject* -e=*fault*", caveat: it can run or alter other programs}
  hyperfine:
    effects: reads-only
    flags: -w|--warmup= -r|--runs= -N -i|--ignore-failure -p|--prepare=shell --export-json=write
    args: opaque...
  script:
    effects: writes
    flags: -q|--quiet -e|--return -f|--flush -a|--append -c|--command=shell
    args: write command
    env: {SHELL: unsafe}
    when:
      - {without: -c, caveat: it starts a shell}

  sudo doas:
    effects: privileged
    style: prefixes ordered
    flags: >-
      -A|--askpass -b|--background -E --preserve-env=? -g|--group= -H|--set-home -i|--login -k|--reset-timestamp
      -K -l|--list -n|--non-interactive -P -p|--prompt= -S|--stdin -s|--shell -u|--user= -v|--validate
      -D|--chdir=chdir
    matching: {"*=*": assign}
    args: command
    when:
      - {flag: -i -s, args: shell, default: $COMMANDS}
  su runuser:
    effects: privileged
    flags: -|-l|--login -c|--command=shell -s|--shell=program -m|-p|--preserve-environment -g|--group= -u|--user=
    args: text command
    when:
      - {flag: -u, args: command}
      - {without: -c -u, touches: shell $COMMANDS}
  sg: {effects: privileged, flags: -c, args: text shell}
  at batch: {effects: privileged, style: open, args: text..., touches: shell $COMMANDS}
  pkexec bwrap nsenter unshare setpriv systemd-run: {effects: privileged, args: command}
  chroot: {effects: privileged, style: ordered, args: unsafe command}

examples: |
  env                                => reads-only
  env -i A=1 nice -n 5 ls            => reads-only, run nice, run ls, list .
  env -C src cat a                   => reads-only, list src, run cat, read src/a
  env LD_PRELOAD=x.so ls             => reads-only, run ls, list ., disguise, caveat
  timeout -s KILL 9 rm -r a          => reads-only, writes, run rm, delete-tree a
  timeout --frobnicate 9 true        => reads-only, run true, caveat, opaque
  flock -n lock cat a                => writes, reads-only, write lock, run cat, read a
  watch -n 1 'cat a' b               => reads-only, run cat, read a, read b
  xargs -a names cat                 => reads-only, read names, run cat, read ?, caveat
  sudo -u deploy rm a                => privileged, writes, run rm, delete a
  sudo -i                            => privileged, run ?, caveat
  su -c 'cat a' root                 => privileged, reads-only, run cat, read a
