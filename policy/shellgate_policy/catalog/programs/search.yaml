# Programs that search files by content or by name.
version: 1
programs:
  grep|egrep|fgrep|ggrep zgrep:
    effects: reads-only
    style: prefixes
    flags: >-
      -E|--extended-regexp -F|--fixed-strings -G|--basic-regexp -P|--perl-regexp -e|--regexp= -f|--file=read
      -i|-y|--ignore-case --no-ignore-case -w|--word-regexp -x|--line-regexp -z|--null-data -s|--no-messages
      -v|--invert-match -V|--version -m|--max-count= -b|--byte-offset -n|--line-number --line-buffered
      -H|--with-filename -h|--no-filename --label= -o|--only-matching -q|--quiet|--silent --binary-files=
      -a|--text -I -d|--directories= -D|--devices= -r|--recursive -R|--dereference-recursive --include=
      --exclude= --exclude-from=read --exclude-dir= -L|--files-without-match -l|--files-with-matches
      -c|--count -T|--initial-tab -Z|--null -B|--before-context= -A|--after-context= -C|--context|-NUM=
      --group-separator= --no-group-separator --color|--colour=? -U|--binary
    args: text read...
    prints: lines
    when:
      - {flag: -e -f, args: read...}
      - {flag: -r -R -d=rec*, args: text read-tree..., default: ., prints: unknown}
      - {flag: [-r -R -d=rec*, -e -f], args: read-tree...}
      - {flag: -o -n -b -H --label --color --group-separator, prints: unknown}
      - {flag: -c, prints: word}
      - {flag: -l -L, without: --label -c, prints: paths}

  rg:
    effects: reads-only
    style: negations
    flags: >-
      -e|--regexp= -f|--file=read --pre=program --pre-glob= -z|--search-zip -s|--case-sensitive --crlf
      --dfa-size-limit= -E|--encoding= --engine= -F|--fixed-strings -i|--ignore-case -v|--invert-match
      -x|--line-regexp -m|--max-count= --mmap -U|--multiline --multiline-dotall --unicode --null-data
      -P|--pcre2 --regex-size-limit= -S|--smart-case --stop-on-nonmatch -a|--text -j|--threads=
      -w|--word-regexp --auto-hybrid-regex --binary -L|--follow -g|--glob= --glob-case-insensitive
      -.|--hidden --iglob= --ignore-file=read --ignore-file-case-insensitive -d|--max-depth|--maxdepth=
      --max-filesize= --no-ignore --no-ignore-dot --no-ignore-exclude --no-ignore-files --no-ignore-global
      --no-ignore-parent --no-ignore-vcs --no-require-git --one-file-system -t|--type= -T|--type-not=
      --type-add= --type-clear= -u|--unrestricted -A|--after-context= -B|--before-context= --block-buffered
      -b|--byte-offset --color= --colors= --column -C|--context= --context-separator=
      --field-context-separator= --field-match-separator= --heading -h|--help --hostname-bin=program
      --hyperlink-format= --include-zero --line-buffered -n|--line-number -N|--no-line-number
      -M|--max-columns= --max-columns-preview -0|--null -o|--only-matching --path-separator=
      --passthru|--passthrough -p|--pretty -q|--quiet -r|--replace= --sort= --sortr= --sort-files --trim
      --vimgrep -H|--with-filename -I|--no-filename -c|--count --count-matches -l|--files-with-matches
      --files-without-match --json --debug --no-ignore-messages --no-messages --stats --trace --files
      --no-config --pcre2-version --type-list -V|--version
    args: text search...
    default: .
    env: {RIPGREP_CONFIG_PATH: unsafe}
    when:
      - {flag: -e -f, args: search...}
      # A glob that selects files overrides the rules that skip hidden and ignored ones.
      - {flag: &everything "-u --hidden --no-ignore --no-ignore-dot --no-ignore-vcs --no-ignore-exclude
          --no-ignore-global --no-ignore-parent -L -g=.* -g=*/.* -g=*[*] -g=*env* --iglob=[!!]*", args: text read-tree...}
      - {flag: [*everything, -e -f], args: read-tree...}
      - {flag: --files --type-list, args: list...}
      - {flag: -l --files-without-match --files, without: --path-separator --json -c, prints: paths}

examples: |
  grep -n foo a.txt b.txt         => reads-only, read a.txt, read b.txt
  grep -5 -e /etc/passwd a.txt    => reads-only, read a.txt
  grep -rn foo                    => reads-only, read-tree .
  grep --recur -f words src       => reads-only, read words, read-tree src
  grep --frobnicate foo           => reads-only, caveat
  rg -n foo src                   => reads-only, search src
  rg -uu foo                      => reads-only, read-tree .
  rg --files -g '*.py'            => reads-only, list .
  rg --pre ./unpack foo docs      => reads-only, search docs, run unpack, read unpack, runs-project-code, disguise
