"""Random scripts of harmless markers, from a grammar and from small mutations of what it yields.

`m` and `n` are programs that do not exist. No script names an absolute path or a parent folder.
"""

import re

# In a production, `«rule»` stands for one production of that rule. The first of each rule is the simplest.
# One that is repeated is chosen more often.
_GRAMMAR = {
    "script": [
        "«list»", "«list»\n«list»", "«set»; «list»", '«set»\n«set»\n«list»; m $x "$y"', "«list»; m $x >g",
        "«hiding»",
    ],
    # Quoted code, in nests of the places where bash may read text a second time.
    "hiding": [
        "x=a; y=(a); v=«code»; m «nest»", "x=a; y=(a); v=«code»; «holder»; m $x",
    ],
    "nest": [
        "«code»", "«code»", "«code»", "«code»", "$v", "«nest»«nest»", '"«nest»"', "{a,«nest»}", "$(«holder»)",
        '"`«holder»`"', '"{a,b}"', '"${x#«nest»}"', '"${u-«nest»}"',
        '"$(«holder»)"', '"$(«holder»)"', "`«holder»`", "<(«holder»)", "${u-«nest»}", "${x:+«nest»}",
        "${u:=«nest»}", "${x#«nest»}", "${x/a/«nest»}", "${y[1-1]%«nest»}", "${x,«nest»}", "${u?«nest»}",
    ],
    "holder": [
        "m «nest»", "m «nest»", "x=«nest»", "y=(«nest»)", "y=([0]=«nest»)", "declare y=«nest»",
        "export y=«nest»", "[[ a =~ («nest») ]]", "[[ a == «nest» ]]", "case a in «nest») ;; esac",
        "m <<<«nest»", "m <<E\n«nest»\nE\n:", "m <<E; m «nest»\na\nE\n:", "f() { «holder»; }; f",
        "for x in «nest»; do :; done", ": # «nest»\n:", "a[«nest»] b", "time «holder»", "( «holder» )",
        "m <<'E'; «holder»\nm X\nE\n:", "m <<'E' | «holder»\n«code»\nE\n:", "«holder»; «holder»", "m >«nest»",
        "if «holder»; then :; fi", "declare -A z=([a]=«nest»)", "y+=(a\n«nest» # «code»\n)", "! «holder»",
    ],
    "code": [
        "'$(m X)'", "\\$\\(m\\ X\\)", "$'\\x24(m X)'", '"\\$(m X)"', "'`m X`'", "'<(m X)'", "'}; m X; : {'",
        "'); m X; (:'", "'\"; m X; : \"'", "\"'; m X; : '\"", "'($(m X))'", "$'\\nm X\\n'", "'\nm X\n'",
        "\\'", '\\"', "\\\\", "\\}", "$", "'a b'", "\\;", "\\)", "\\#", "a#", "\\\n", "\\`", "$'\\''",
    ],
    "plain": [
        "m «literal»", "n «literal» «literal»", "«plain»; «plain»", "«plain» && «plain»",
        "«plain» || «plain»",
        "«plain» | «plain»", "«plain»\n«plain»", "cd d", "cd «literal»", "«literal» m a",
        "m «literal»«literal»",
    ],
    "literal": [
        "a", "d", "''", "'a b'", '"a b"', "'$x'", '"\\a"', "k=a", "a~1", "-c", "%", "a:b", "+", "é", "'*'",
    ],
    "list": [
        "«command»", "«command»", "«command»", "«command»", "«command»", "«command»", "«command»; «list»",
        "«command» && «list»", "«command» || «list»", "«command» | «list»", "«command»\n«list»",
        "«command» & «list»", "! «command»", "time «command»", "«command» |& «command»",
        "«command» &&\n«list»", "«command» # «word»\n«list»", "«heredoc»\n«command»",
    ],
    "command": [
        "«simple»", "«simple»", "«simple»", "«simple»", "«simple»", "«set»", "«set»", "«builtin»",
        "«builtin»", "«compound»", "«compound»",
    ],
    "simple": [
        "m «word»", "m «word» «word»", "n «word»", "m «word» «redirect»", "«redirect» m «word»",
        "m «redirect» «word»", "x=«word» m «word»", "m \\\n «word»", "m - «redirect»", "«word» a",
        "m <(«list»)", "x=«word» y=«word» m",
    ],
    "compound": [
        "{ «list»; }", "( «list» )", "{ «list»; } «redirect»", "if «list»; then «list»; fi",
        "if «command»; then «list»; elif «command»; then «command»; else «list»; fi",
        "for x in «word» «word»; do «list»; done", "for y in «word»\ndo «list»\ndone",
        "for x; do «list»; done", "for ((j=0; j<2; j++)); do «list»; done",
        "while read y; do «list»; done <a1", "until m; do «list»; done", "while m; do «list»; break; done",
        "for y in a b; do «list» && «jump»; «set»; done",
        "case «word» in a) «list»;; «word»|b) «list»;& *) «list»;; esac",
        "case a in (a) «list»;;& a*) «list»; esac", "f() { «list»; }; f «word» «word»",
        "function g { local x=«word»; «list»; }; g «word»", "f() { «set»; n || «jump»; «set»; }; x=«word» f",
        "[[ «word» == «word» && -n «word» ]]", "[[ «word» =~ ^(a|b)$ ]]", "[[ «word» -eq 1 ]]", "((«sum»))",
        "[[ «test» ]]", "while read y; do «list»; done < <(«list»)",
        "g() { «set»; «set»; m $x; }; f() { local x=«atom»; g; m $x; }; f",
        "f() { «set»; «set»; m $x; }; x=a f",
    ],
    "test": [
        "a", "-n «word»", "! «test»", "( «test» )", "«test» || «test»", "«test» &&\n«test»",
        "«atom» < «atom»",
        "«atom» != «atom»", "«atom» «atom»", "-v «atom»",
    ],
    "jump": [
        "break", "continue", "return", "exit", "break 2", "return 1", "exit 1",
    ],
    "set": [
        "x=«word»", "y=«word»", "x=«word» y=«word»", "x+=«word»", "export x=«word»", "export x", "unset x",
        "x=(«word» «word»)", "y+=(«word»)", "x[1]=«word»", "i=2", "declare y=«word»", "IFS=:", "IFS=",
        "x='a b'", "x=", "y='a:b *'", "set -- «word» «word»", "x='i[$(m X)]'", "local y", "declare -i i=3",
        "readonly y", "declare -a x", "declare -A y", "export -n x", "declare -x x",
        "readonly y=a", "readonly -A y", "declare -g x=«atom»", "declare -A y=([a]=«word» [b]=c)", "unset y",
        "declare -i y", "declare x=(«word») «redirect»", "linux='i[$(m X)]'", "declare -i _", "LC_ALL=C",
        "IFS=(:)", "x=$!", "local x=«word»", "OPTIND=«atom»",
    ],
    "builtin": [
        "echo «word»", "cd d", "cd e", "cd", "cd «word»", "pushd d", "popd", "shift", "eval «word»",
        ": «word»", "eval 'm «atom»; x=b'", 'eval "m $x"', "trap 'm $x' EXIT", "trap 'm $y >g' ERR",
        "command m «word»", "builtin cd d", "read x <<<«word»", "printf -v x %s «word»",
        "printf '%s\\n' «word» «word»", "set -e", "set -f", "set -a", "set -u", "shopt -s nullglob",
        "[ «word» = «word» ]", "test -v «word»", "let «sum»", "exec «redirect»", "«jump»",
        "echo «word» «redirect»", "«redirect»", "false", "mapfile -t x <a1",
        "trap '«jump»' ERR", "trap 'x=d; exit' ERR", "trap 'y=d; n' EXIT", "trap 'm $x' RETURN", "cd -",
        "! ! cd e", "command eval 'cd e; m'", "set -e; «command»; cd e", "time cd e",
        "cd -P d", "getopts a: x «word» «word»", "let «sum» «sum»", "unset -f f", "exec m «word»", "wait",
        "mapfile x «redirect»", "read -a y «redirect»", "shift 2",
    ],
    "redirect": [
        ">f", ">«word»", ">> a3", "2>&1", "<a1", "<no", "&>g", ">&2", "2>f", "<>g", "<<<«word»", ">|f",
        "2>&-", "3<&0", "<&3", "3<a1", ">&3", "3>&1", "<&-",
    ],
    "heredoc": [
        "m <<E\n«text»\nE", "m <<'E'\n«text»\nE", "m <<-E «word»\n\t«text»\n\tE",
        "m <<E | «simple»\n«text»\nE", "m <<A <<\\B\n«text»\nA\n«text»\nB", "m \"$(n <<'E'\n«text»\nE\n)\"",
        "m $(n <<E\n«text»\nE\n«list»\n)",
    ],
    "text": [
        "a", "«atom» «atom»", " E\n«word»", "E«word»", "it's «word»", "a\\\n«word»", "«simple»",
    ],
    "word": [
        "«atom»", "«atom»", "«atom»", "«atom»", "«atom»«atom»", '"«inner»"', '"«inner» «inner»"«atom»',
    ],
    "atom": [
        "a", "b", "d", "-c", "a1", "'a b'", "''", "'$x'", "\\a", "\\ ", "\\$x", "$'a\\tb'", "$'\\x61\\''",
        "é", "{a,b}", "{a,}", "{1..3}", "{a,{b,«atom»}}", "{}", "*", "a*", "a?", "[ab]1", "[!a]*", "d/*", "~",
        "k=~", "a#b", "a:b", "=", "«inner»", "«inner»", "«inner»", "«inner»", "«inner»", "$x", "$y", "$x",
        "$y",
    ],
    "inner": [
        "$(<a1)", "${x:?}", "$(«set»; echo «word»; «builtin»; echo $x)", "${@:2}", "${x//«atom»/«atom»}",
        "$x", "$y", "${x}", "$1", "$@", "$*", "$#", "$?", "$u", "${x:-«word»}", "${u-«word»}", "${y:+«word»}",
        "${x:=«atom»}", "${x#«atom»}", "${y%%«atom»}", "${x%?}", "${x/a/b}", "${y//a}", "${#x}", "${x:1:2}",
        "${x^^}", "${x[@]}", "${y[1]}", "${x[*]}", "${#y[@]}", "$(«list»)", "$(echo «word»)", "`«simple»`",
        "`echo «atom»`", "$((«sum»))", "a", '\\"', "\\\\", "$ ", "$!", "${x[$?]}", "${y[i]}",
        "${y[@]:?}", "${x[-2]}", "${x:«sum»}", "${x[«sum»]}",
        "$(«builtin»; echo a)", "`«compound»; echo a`", "$(«builtin»; : «inner»; echo a)",
    ],
    "sum": [
        "1+2", "i++", "i*2-1", "i=5", "x", "$i+1", "1/0", "i+=2,i", "i?1:2", "7%3", "-i", "OSTYPE", "--i",
        "y",
    ],
}  # fmt: skip
_RULE = re.compile("«(.*?)»")
_INSERTIONS = [*" \t\n\r;&|()<>'\"\\$`{}[]#!*?=,-:@%ax1E", "\\\n", "$(", "${", "<<", " m X ", "; m X", "é"]
_MAX_DEPTH = 9


def generate(random, start="script"):
    script = _produce(start, random, 0)
    # A slash, dots or a tilde might be mutated into a way out of the folder.
    if random.random() < 0.5 and not re.search(r"[/.~]", script):
        for _ in range(random.choice((1, 1, 2, 3))):
            script = _mutate(script, random)
    if start == "script" and random.random() < 0.15:
        # This shows a syntax error that only the shell sees, or an error that ends a line early.
        quoted = script.replace("'", "'\\''")
        return f"z=a; eval 'z=b; {quoted}'; z=$z$z\nm $z"
    return script


def _produce(rule, random, depth):
    production = random.choice(_GRAMMAR[rule]) if depth < _MAX_DEPTH else _GRAMMAR[rule][0]
    return _RULE.sub(lambda found: _produce(found[1], random, depth + 1), production)


def _mutate(script, random):
    place = random.randrange(len(script) + 1)
    inserted = random.choice(_INSERTIONS) if random.random() < 0.7 else ""
    removed = random.random() < 0.3 or not inserted
    return script[:place] + inserted + script[place + removed :]
