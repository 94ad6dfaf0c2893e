# Programs that list, make, copy and remove files. Flags cover the GNU and BSD versions.
version: 1
shared:
  backups: &backups -b --backup=?
programs:
  ls|dir|vdir|gls:
    effects: reads-only
    style: open
    flags: >-
      -a|--all -A|--almost-all -l -R|--recursive -d|--directory -I|--ignore= --hide= -w|--width= --color=?
      --sort= --time= --time-style= --format= --block-size= --indicator-style= --quoting-style= -1 -t -r -S
    args: list...
    default: .
  eza|exa lsd:
    effects: reads-only
    style: open
    flags: -L|--level= -I|--ignore-glob= -s|--sort= --depth=
    args: list...
    default: .
  tree:
    effects: reads-only
    flags: >-
      -a -d -l -f -x -L= -P= -I= --gitignore --gitfile=read --ignore-case --matchdirs --prune --noreport
      --charset= --filelimit= -o=write -q -N -Q -p -u -g -s -h --si --du -D --timefmt= -F --inodes --device
      -v -t -c -U -r --dirsfirst --filesfirst --sort= -i -A -S -n -C -X -J --info --metafirst
    args: list...
    default: .
  cloc tokei scc:
    effects: reads-only
    flags: --exclude-dir= --include-lang= -e|--exclude= -s|--sort= --by-file --files --json --quiet
    args: list...
    default: .
  du:
    effects: reads-only
    style: prefixes
    flags: >-
      -0|--null -a|--all --apparent-size -A -B|--block-size= -b|--bytes -c|--total -D|-H|--dereference-args
      -d|--max-depth= -h|--human-readable --inodes -k -g -L|--dereference -l|--count-links -m
      -P|--no-dereference -S|--separate-dirs --si -s|--summarize -t|--threshold= --time=? --time-style=
      -X|--exclude-from=read --exclude= -x|--one-file-system
    args: list...
    default: .
  df: {effects: reads-only, style: open, flags: -t|--type= -x|--exclude-type= -B|--block-size=, args: text...}
  stat|gstat:
    effects: reads-only
    style: open
    flags: -c|--format= --printf=
    matching: {"*%*": text}  # BSD's `-f FORMAT`
    args: list...
  file:
    effects: reads-only
    flags: >-
      -b|--brief -i|--mime -I --mime-type --mime-encoding --extension -L|--dereference -h|--no-dereference
      -k|--keep-going -z|--uncompress -s|--special-files -N|--no-pad -0|--print0 -F|--separator= -r|--raw -E
    args: read...
  realpath readlink: {effects: reads-only, style: open, flags: --relative-to= --relative-base=, args: list...}
  basename: {effects: reads-only, style: open, args: text..., prints: name}
  dirname: {effects: reads-only, style: open, args: text..., prints: parent}
  test|[:
    effects: reads-only
    style: open words
    flags: -e|-f|-d|-r|-w|-x|-s|-L|-h|-p|-S|-b|-c=list
    args: text...
  find|gfind: {effects: reads-only, language: find, grant: never}

  mkdir:
    effects: writes
    style: prefixes
    flags: -p|--parents -m|--mode= -v|--verbose
    args: write...
  mkfifo: {effects: writes, flags: -m|--mode=, args: write...}
  touch:
    effects: writes
    style: prefixes
    flags: -a -c|--no-create -d|--date= -f -h|--no-dereference -m -r|--reference=list -t= --time=
    args: write...
  truncate:
    effects: writes
    style: prefixes
    flags: -c|--no-create -o|--io-blocks -r|--reference=list -s|--size=
    args: write...
    grant: never
  mktemp:
    effects: writes
    style: prefixes
    flags: -d|--directory -u|--dry-run -q|--quiet --suffix= -p=write --tmpdir=?write -t
    args: write
    prints: temp
    when:
      - {flag: -t -p --tmpdir, args: path}
      - {operands: 1, without: -t, prints: unknown}
      - {flag: -p --tmpdir=?*, prints: unknown}
  rm:
    effects: writes
    style: prefixes
    flags: >-
      -f|--force -i -I --interactive=? --one-file-system --no-preserve-root --preserve-root=?
      -r|-R|--recursive -d|--dir -v|--verbose
    args: delete...
    when:
      - {flag: -r, args: delete-tree...}
  rmdir:
    effects: writes
    style: prefixes
    flags: -p|--parents --ignore-fail-on-non-empty -v|--verbose
    args: delete...
  link: {effects: writes, args: edit write}
  sponge: {effects: writes, flags: -a, args: write}
  fallocate: {effects: writes, flags: -l|--length= -o|--offset=, args: write}
  unlink: {effects: writes, args: delete}
  trash|trash-put: {effects: writes, flags: -v -f -r, args: delete-tree...}
  shred:
    effects: writes destructive
    style: prefixes
    flags: -f|--force -n|--iterations= -s|--size= -u --remove=? -v|--verbose -x|--exact -z|--zero
    args: delete...
  cp:
    effects: writes
    style: prefixes
    flags:
      - *backups
      - >-
        -a|--archive --attributes-only -d -f|--force -i|--interactive -H -l|--link -L|--dereference
        -n|--no-clobber -P|--no-dereference -p --preserve=? --no-preserve= -r|-R|--recursive --reflink=?
        --remove-destination --sparse= --strip-trailing-slashes -s|--symbolic-link -t|--target-directory=into
        -T|--no-target-directory -u --update=? -v|--verbose -x|--one-file-system -c -X --parents
    args: copy... into
    when:
      - {flag: -t, args: copy...}
      - {flag: -T --parents, without: -t, args: read-tree... write-tree}
      - {flag: [--parents, -t], args: read-tree..., roles: -t=write-tree}
      - {flag: -s -l, without: -t, args: link... into}
      - {flag: [-s -l, -t], args: link...}
      - {flag: [-s -l, -r -a -T --parents], caveat: it links a whole tree}
  mv:
    effects: writes
    style: prefixes
    flags:
      - *backups
      - >-
        -f|--force -i|--interactive -n|--no-clobber --strip-trailing-slashes -t|--target-directory=into
        -T|--no-target-directory -u --update=? -v|--verbose
    args: move... into
    grant: never
    when:
      - {flag: -t, args: move...}
      - {flag: -T, roles: -t=write-tree, caveat: it may replace a whole folder}
  ln:
    effects: writes
    style: prefixes
    flags:
      - *backups
      - >-
        -f|--force -i|--interactive -L|--logical -n|-h|--no-dereference -P|--physical -r|--relative
        -s|--symbolic -t|--target-directory=into -T|--no-target-directory -v|--verbose
    args: link... into
    grant: never
    when:
      - {operands: 1, args: link}
      - {flag: -t, args: link...}
      # Nothing on disk shows where a hard link leads, so it counts as a write to its target.
      - {without: -s, args: edit... write}
      - {without: -s, flag: -t, args: edit..., roles: -t=write-tree}
  install:
    effects: writes
    style: prefixes
    flags:
      - *backups
      - >-
        -c -C|--compare -d|--directory -D -g|--group= -m|--mode= -o|--owner= -p|--preserve-timestamps
        -s|--strip -t|--target-directory=into -v|--verbose
    args: copy... into
    when:
      - {flag: -t, args: copy...}
      - {flag: -d, args: write...}
      - {flag: -o -g, adds: privileged}
  chmod:
    effects: writes
    style: prefixes
    flags: >-
      -c|--changes -f|--silent|--quiet -v|--verbose -R|--recursive --reference=list -h --no-preserve-root
      -r* -w* -x* -X*
    args: text write...
    when:
      - {flag: -R, args: text write-tree...}
      - {flag: &modeless --reference -r* -w* -x* -X*, args: write...}
      - {flag: [-R, *modeless], args: write-tree...}
      - {first: "*[+=]*s* [246][0-7][0-7][0-7] 0[246][0-7][0-7][0-7]", adds: privileged}
  chown chgrp:
    effects: writes privileged
    style: prefixes
    flags: -c|--changes -f|--silent|--quiet -v|--verbose -h|--no-dereference -R|--recursive -H -L -P --from= --no-preserve-root
    args: text write...
    when:
      - {flag: -R, args: text write-tree...}
  dd:
    effects: reads-only
    matching: {"if=*": read(after=), "of=*": write(after=), "*=*": text}
    grant: never
  tee:
    effects: reads-only
    style: prefixes
    flags: -a|--append -i|--ignore-interrupts -p --output-error=?
    args: write...
    prints: stdin
  sync: reads-only

examples: |
  ls -la src                     => reads-only, list src
  ls                             => reads-only, list .
  tree -L 2 -o out.txt           => writes, list ., write out.txt
  stat -f %z a                   => reads-only, list a
  mkdir -p a/b                   => writes, write a/b
  rm a                           => writes, delete a
  rm a --force -R                => writes, delete-tree a
  rm -- -r                       => writes, delete -r
  cp a b                         => writes, read a, write b
  cp a b dir                     => writes, read a, read b, write dir/a, write dir/b
  cp -t dir a                    => writes, read a, write dir/a
  cp -rT a b                     => writes, read-tree a, write-tree b
  mv a ..                        => writes, read a, delete a, write ../a
  ln -s /etc/hosts h             => writes, read /etc/hosts, write h, write /etc/hosts
  ln a b                         => writes, read a, write a, write b
  chmod +x run.sh                => writes, write run.sh
  chmod -x run.sh                => writes, write run.sh
  chmod -R u+s bin               => writes, privileged, write-tree bin
  dd if=/dev/zero of=disk bs=1M  => writes, read /dev/zero, write disk
  tee -a log                     => writes, write log
  tee /dev/null                  => reads-only, write /dev/null
  find src -name '*.py'          => reads-only, list src
  find -type f -delete           => writes, destructive, list ., delete ./**
  find a -exec cat {} +          => reads-only, list a, run cat, read a/**
  find a -fprint out             => writes, list a, write out
  find a -frobnicate             => reads-only, list a, caveat
