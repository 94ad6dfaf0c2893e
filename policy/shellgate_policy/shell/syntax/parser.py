"""Reads statements, pipelines and compound commands by recursive descent."""

import re

from shellgate_policy.shell.syntax import old_bash
from shellgate_policy.shell.syntax.clauses import ClauseReader
from shellgate_policy.shell.syntax.cursor import Cursor
from shellgate_policy.shell.syntax.nodes import (
    Block,
    Case,
    DoubtError,
    For,
    Function,
    Group,
    If,
    Node,
    Pipeline,
    Redirect,
    Redirected,
    Simple,
    Statement,
    Text,
    While,
    Word,
    block_of,
)
from shellgate_policy.shell.syntax.words import SPLIT_TOKEN, WORD_END
from shellgate_policy.support.regexes import regex

_OPERATOR = regex(r"&&|\|[|&]?|;;&?|;&?|&(?!>)")
_RESERVED = regex(
    r"(?:if|then|elif|else|fi|while|until|for|do|done|case|esac|in|function|time|select|coproc|[{}!]|\[\[|\]\])"
    rf"{WORD_END}|\(\(?|\)|;;&?|;&"
)
_FUNCTION = regex(r"([A-Za-z_][\w:.-]*+)[ \t]*+\([ \t]*+\)", re.ASCII)
_FUNCTION_NAME = regex(r"[ \t]++([A-Za-z_][\w:.-]*+)(?:[ \t]*+\([ \t]*+\)|(?=[ \t\n]))", re.ASCII)
_TIME_OPTIONS = regex(rf"(?:[ \t]++-p{WORD_END})?(?:[ \t]++--{WORD_END})?")
_OLD_PREFIXES = regex(r"!|time(?: ++-p)?(?: ++!)?")
_CONTROL = regex("[\0\x01\x7f]")  # bash drops the first, and uses the others as marks of its own.
_LONE_COMMAND = regex(r"[\w./][^\n;&|()<>#\\$`]*+")  # Nothing in it can end a command or nest one.
_MAX_STAGES = 256
"""tree-sitter's time grows faster than a pipeline's length."""


def parse(cursor: Cursor) -> Block:
    """The statements of a script. If part of it cannot be read, the last of them says so."""
    parser = Parser(cursor)
    cursor.budget.spend(len(cursor.text) >> 10)
    try:
        if _CONTROL.search(cursor.text):
            raise DoubtError("the script holds a control character; write it as an escape for `printf`")
        if _LONE_COMMAND.fullmatch(cursor.text) and not cursor.ahead(_RESERVED):
            return block_of(parser.simple())
        return parser.script()
    except DoubtError as doubt:
        if parser.open_heredocs:
            return cursor.unreadable(0, doubt)
        return (*parser.statements, *cursor.unreadable(parser.statement_start, doubt))


class Parser(ClauseReader):
    """Reads one script or one substitution. After an error, `statements` holds those that were complete."""

    def __init__(self, cursor: Cursor, in_substitution: bool = False) -> None:
        super().__init__(cursor, in_substitution)
        self.statements: list[Statement] = []
        self.statement_start = cursor.position
        self._depth = cursor.depth

    def parenthesized(self) -> Block:
        start = self.cursor.position
        body = self.script_in(self.cursor, in_substitution=True)
        if self.cursor.may_be_old:
            old_bash.check_substitution(self.cursor.since(start)[:-1])
        if self.open_heredocs and "\n" in self.cursor.since(start):
            raise DoubtError("a substitution runs on into a heredoc; keep it on one line")
        return body

    def script_in(self, cursor: Cursor, in_substitution: bool = False) -> Block:
        cursor.descend()
        body = Parser(cursor, in_substitution).script()
        cursor.depth -= 1
        return body

    def script(self) -> Block:
        cursor = self.cursor
        closers = (")",) if self.in_substitution else ()
        while self._has_statement(closers):
            self.statements.append(self._statement(closers))
            self.statement_start = cursor.position
        if self.open_heredocs:
            raise DoubtError("the body of a heredoc is missing; add it")
        cursor.position += len(closers)
        return tuple(self.statements)

    def _has_statement(self, closers: tuple[str, ...]) -> bool:
        """Moves to the next statement, or else to one of the closers or the end of the script."""
        self.skip_lines()
        if self.cursor.peek():
            return not closers or self.cursor.ahead(_RESERVED) not in closers
        if closers:
            raise DoubtError(f"a closing `{closers[-1]}` is missing; add it")
        return False

    def _block(self, *closers: str, may_be_empty: bool = False) -> tuple[Block, str]:
        """Reads statements up to and including one of the closers, and says which it was."""
        statements = []
        while self._has_statement(closers):
            statements.append(self._statement(closers))
        if not statements and not may_be_empty:
            raise self.cursor.unexpected()
        closer = self.cursor.ahead(_RESERVED)
        self.cursor.take_keyword(closer)
        return tuple(statements), closer

    def _statement(self, closers: tuple[str, ...]) -> Statement:
        cursor = self.cursor
        pipelines = [self._pipeline("")]
        while (operator := cursor.ahead(_OPERATOR)) in ("&&", "||"):
            cursor.take(operator)
            self.skip_lines()
            pipelines.append(self._pipeline(operator))
        if operator in (";", "&"):
            if self.open_heredocs and self.in_substitution:
                raise DoubtError(
                    "commands follow a heredoc inside `$(...)`; move them out of the substitution"
                )
            cursor.take(operator)
            cursor.skip_blanks()
        elif cursor.peek() not in ("", "\n") and cursor.ahead(_RESERVED) not in closers:
            raise cursor.unexpected()
        return Statement(tuple(pipelines), "&" if operator == "&" else "\n" if self.newline() else ";")

    def _pipeline(self, joiner: str) -> Pipeline:
        cursor = self.cursor
        negated, start = False, cursor.position
        # dash has no keyword `time`. There, and after a pipe, it is the program of that name.
        while (keyword := cursor.ahead(_RESERVED)) == "!" or (keyword == "time" and not cursor.posix):
            cursor.budget.spend()
            cursor.take_keyword(keyword)
            if keyword == "time":
                cursor.match(_TIME_OPTIONS)
            if cursor.may_be_old and not _OLD_PREFIXES.fullmatch(cursor.since(start)):
                raise old_bash.doubt(f"`{cursor.since(start)}`")
            negated ^= keyword == "!"
            cursor.skip_blanks()
        if keyword == "time" and cursor.may_be_old:  # This sh is bash, and has the keyword.
            cursor.needs_bash(keyword)
        is_first = self.in_substitution and not self.statements and cursor.depth == self._depth
        is_timed = is_first and "time" in cursor.since(start)
        stages = [self._command(keyword)]
        # While bash 5.2 looks for the closing bracket, it may take this `time` for a plain word.
        if is_timed and (not isinstance(stages[0], Simple) or "=(" in cursor.since(start)):
            raise DoubtError("a substitution starts with `time` and a compound command; put that in braces")
        while (operator := cursor.ahead(_OPERATOR)) in ("|", "|&"):
            if operator == "|&":
                cursor.needs_new_bash(operator)
                stages[-1] = _with_errors_piped(stages[-1])
            if len(stages) >= _MAX_STAGES:
                raise DoubtError(f"a pipeline has more than {_MAX_STAGES} stages; split it")
            cursor.take(operator)
            self.skip_lines()
            stages.append(self._command(cursor.ahead(_RESERVED)))
        return Pipeline(tuple(stages), joiner, negated)

    def _command(self, keyword: str) -> Node:
        """Reads the command that starts with `keyword`, if with any, and the blanks after it."""
        cursor = self.cursor
        start = cursor.position
        cursor.budget.spend(2)
        node: Node
        if keyword in ("", "time"):
            if name := cursor.match(_FUNCTION):
                return self._function(name[1], start)
            node = self.simple()
            cursor.skip_blanks()
            return node
        cursor.take_keyword(keyword)
        if keyword == "function" and (name := cursor.match(_FUNCTION_NAME)):
            cursor.needs_bash(keyword)
            return self._function(name[1], start)
        if keyword == "[[":
            node = self.conditional(start)
        elif keyword == "((":
            node = self.calculation()
        else:
            cursor.descend()
            node = self._compound(keyword, start)
            cursor.depth -= 1
        redirects = []
        cursor.skip_blanks()
        while redirect := self.redirect():
            redirects.append(redirect)
            cursor.skip_blanks()
        return Redirected(node.span, node, tuple(redirects)) if redirects else node

    def _function(self, name: str, start: int) -> Function:
        self.skip_lines()
        if (keyword := self.cursor.ahead(_RESERVED)) not in ("{", "(", "if"):
            raise self.cursor.unexpected()
        body = self._command(keyword)
        return Function(self.cursor.span(start), name, body)

    def _compound(self, keyword: str, start: int) -> Node:
        cursor = self.cursor
        if keyword.startswith("(") and cursor.joined_before(start) == "(":
            raise DoubtError(SPLIT_TOKEN)
        match keyword:
            case "{" | "(":
                body, _ = self._block("}" if keyword == "{" else ")")
                return Group(cursor.span(start), body, subshell=keyword == "(")
            case "while" | "until":
                (condition, _), (body, _) = self._block("do"), self._block("done")
                return While(cursor.span(start), condition, body, until=keyword == "until")
            case "if":
                return self._if(start)
            case "for":
                return self._for(start)
            case "case":
                return self._case(start)
            case "select" | "coproc":
                raise DoubtError(f"`{keyword}` cannot be followed; use a plain loop or a background command")
        cursor.position = start
        raise cursor.unexpected()

    def _if(self, start: int) -> If:
        branches, closer = [], "elif"
        while closer == "elif":
            condition, _ = self._block("then")
            body, closer = self._block("elif", "else", "fi")
            branches.append((condition, body))
        otherwise = self._block("fi")[0] if closer == "else" else ()
        return If(self.cursor.span(start), tuple(branches), otherwise)

    def _for(self, start: int) -> Node:
        cursor = self.cursor
        header = self.for_header(start)
        if self._has_statement(("do",)):
            raise cursor.unexpected()
        cursor.take_keyword("do")
        body, _ = self._block("done")
        if isinstance(header, For):
            return header._replace(body=body)
        first, condition, step = header
        span = cursor.span(start)
        return Group(span, block_of(first, While(span, block_of(condition), body, step=block_of(step))))

    def _case(self, start: int) -> Case:
        cursor = self.cursor
        header = self.case_header(start)
        arms = []
        while self._has_statement(("esac",)):
            arm = self.arm_header()
            body, closer = self._block(";;", ";&", ";;&", "esac", may_be_empty=True)
            if falls_through := closer.endswith("&"):
                cursor.needs_new_bash(closer)
            arms.append(arm._replace(body=body, falls_through=falls_through))
            if closer == "esac":
                break
        else:
            cursor.take_keyword("esac")
        return header._replace(arms=tuple(arms))


def _with_errors_piped(node: Node) -> Node:
    """`a |& b` is short for `a 2>&1 | b`."""
    output = Word("1", node.span, (Text("1", False),), "1")
    return Redirected(node.span, node, (Redirect(2, ">&", output, node.span),))
