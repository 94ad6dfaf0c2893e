# Compilers, binutils, debuggers and linters for C and C++.
version: 1
shared:
  - &argument-files {"@*": unsafe}
  - &inspects {effects: reads-only, args: read..., matching: *argument-files}
programs:
  cc|gcc|clang|gcc-[0-9]*|clang-[0-9]* c++|g++|clang++|g++-[0-9]*|clang++-[0-9]* cpp gfortran:
    effects: writes
    style: words compiler
    env:
      COMPILER_PATH: unsafe
      GCC_EXEC_PREFIX: unsafe
      CCC_OVERRIDE_OPTIONS: unsafe
      DEPENDENCIES_OUTPUT: write
    # Left out, since they run or load other programs: -B, -specs, -Xclang, -Xlinker, -mllvm.
    flags: >-
      -o=write -c -S -E -x= -v -w -s -P -C -H -dM -dD -pipe -ansi -pedantic -pedantic-errors -std=? --std=?
      -stdlib=? -O* -g* -D= -U= -I=list -L=list -l= -isystem=list -iquote=list -include=read -imacros=read -M
      -MM -MD -MMD -MP -MF=write -MT= -pthread -shared -static -static-* -rdynamic -pie -no-pie -nostdlib
      -nostdinc -nostartfiles -pg --coverage -save-temps -arch= -target|--target= -framework= -dumpversion
      -dumpmachine -print-* -m* -mllvm*=unsafe -W* -Wa,*=unsafe -Wp,*=unsafe -Wl,*=unsafe -Wl,--gc-sections
      -Wl,--as-needed -wrapper=opaque -Wl,--no-undefined -Wl,-z,relro -Wl,-z,now -Wl,-rpath* -Wl,-soname,*
      -f* -fplugin*=unsafe
      -fpass-plugin*=unsafe -fmodule-mapper*=unsafe -fuse-ld=? -fsyntax-only -fdump-*=unsafe
      -fopt-info*=unsafe -fprofile-note*=unsafe -fdeps-*=unsafe -fdiagnostics-add-output*=unsafe -gen-*=unsafe
      -fdiagnostics-set-output*=unsafe -fcompare-debug*=unsafe
    args: read...
    matching: *argument-files
    when:
      - {flag: "-Wl,-rpath*=?*,* -Wl,-rpath*=*@* -Wl,-soname,*=*[,@]*", caveat: it passes further options to the linker}
      - {flag: -fuse-ld=*/* -f*=*/*, caveat: an option names a file that it may run or write}

  objdump|llvm-objdump:
    <<: *inspects
    flags: >-
      -a -f -p -h -x -d --disassemble=? -D|--disassemble-all -S|--source -s|--full-contents -g -t|--syms -T -r
      -R -l -w -z -C --demangle=? -W* --dwarf=? -j|--section= -M|--disassembler-options= -m= -b=
      --start-address= --stop-address= --no-show-raw-insn --no-addresses

  readelf|llvm-readelf:
    <<: *inspects
    flags: >-
      -a|--all -h|--file-header -l|--segments|--program-headers -S|--sections|--section-headers
      -s|--syms|--symbols -e -g --dyn-syms -n|--notes -r|--relocs -d|--dynamic -V -A -W|--wide -C -x= -p= -w*
      --debug-dump=?

  nm|llvm-nm:
    <<: *inspects
    flags: >-
      -a -A -C --demangle=? -D|--dynamic -g|--extern-only -l -n -o -p -P -r -S|--print-size
      -u|--undefined-only -U|--defined-only --size-sort -t|--radix= -f|--format=

  size: {<<: *inspects, flags: -A -B -d -x -t --format=}

  addr2line c++filt: {<<: *inspects, flags: -e|--exe=read -f -C -i -p -a -s -t -n, args: text...}

  otool: {<<: *inspects, flags: -L -l -h -t -v -V}

  # It may run the file's own loader.
  ldd: {effects: runs-project-code, flags: -v -u -d -r, args: project...}

  strip ranlib:
    {effects: writes, flags: -s|--strip-all -g|-S|--strip-debug --strip-unneeded -o=write, args: edit...,
     matching: *argument-files}

  objcopy:
    effects: writes
    flags: -O= -I= -j= -R= -S -g --only-keep-debug
    args: edit write
    matching: *argument-files

  ar:
    effects: writes
    args: text edit read...
    matching: *argument-files
    when:
      - {first: t tv, effects: reads-only, args: text read text...}
      - {first: "*x*", args: text read text..., touches: write-tree .}

  pkg-config|pkgconf:
    effects: reads-only
    flags: >-
      --cflags --cflags-only-I --libs --libs-only-l --libs-only-L --static --modversion --exists --list-all
      --variable= --atleast-version= --print-errors --print-requires
    args: text...
    env: {PKG_CONFIG_*: unsafe}
    when:
      - {without: --variable --list-all --modversion --print-requires, prints: compiler-flags}
      - {arg: "*.pc */*", prints: unknown}

  clang-format|clang-format-*:
    <<: *inspects
    style: go
    flags: -i -n|-dry-run -Werror -style= -fallback-style= -lines= -assume-filename= -dump-config -verbose
    when: [{flag: -i, args: edit...}]

  clang-tidy|clang-tidy-*:
    effects: runs-project-code
    style: go
    flags: >-
      -p=project -checks= -config-file=read -header-filter= -warnings-as-errors= -quiet -fix -fix-errors
      -list-checks
    args: read...
    matching: {"-I*": text, "-D*": text, "-std=*": text, "-*": unsafe, "@*": unsafe}
    when: [{flag: -fix -fix-errors, args: edit...}]

  cppcheck:
    <<: *inspects
    flags: >-
      --enable= --std= --language= --suppress= --inline-suppr --inconclusive --error-exitcode= --template=
      -q|--quiet -f|--force -I=list -D= -U= -i= -j= --xml --output-file=write

  gcov:
    effects: writes
    flags: -b -c -f -n -r -p -o|--object-directory=list
    args: read...
    matching: *argument-files

  valgrind:
    effects: runs-project-code
    flags: >-
      -q|--quiet -v|--verbose -s --tool=? --leak-check=? --show-leak-kinds=? --show-reachable=?
      --track-origins=? --track-fds=? --trace-children=? --error-exitcode=? --errors-for-leak-kinds=?
      --num-callers=? --suppressions=?read --log-file=?write --callgrind-out-file=?write
      --massif-out-file=?write
    args: command

  gdb:
    effects: runs-project-code
    style: go
    flags: >-
      -batch -q|-quiet|-silent -nx|-n -nh -ex|-eval-command= -x|-command=project -args=command
      -c|-core=read -p|-pid=
    args: project path...
    when:
      - {flag: -p, adds: privileged}
      - flag: -ex
        without: -ex=r -ex=run -ex=bt -ex=bt?full -ex=where -ex=q -ex=quit -ex=info?locals -ex=info?threads
        caveat: its commands can run any code
      - {flag: -ex -x, first: "[!.]*", caveat: it may find the program on the PATH; start its name with ./}
      - {without: -batch, caveat: it takes commands from its input, touches: script -}

examples: |
  gcc -Wall -O2 -std=c11 -Iinclude -o app main.c -lm => writes, list include, read main.c, write app
  clang++ -fsanitize=address -c a.cpp -o ../a.o => writes, read a.cpp, write ../a.o
  gcc -wrapper ./x a.c                     => writes, read a.c, caveat, opaque
  gcc -fplugin=./x.so a.c                  => writes, read a.c, caveat
  gcc -Wl,-plugin,x.so a.c                 => writes, read a.c, caveat
  gcc @options a.c                         => writes, read a.c, caveat
  objdump -d -M intel app                  => reads-only, read app
  nm --plugin x.so app                     => reads-only, read app, read x.so, caveat
  ar rcs lib.a a.o                         => writes, read a.o, read lib.a, write lib.a
  clang-format -i a.c                      => writes, read a.c, write a.c
  valgrind --leak-check=full make test     => runs-project-code, run make
  gdb -batch -ex 'shell id' app            => runs-project-code, read app, caveat
