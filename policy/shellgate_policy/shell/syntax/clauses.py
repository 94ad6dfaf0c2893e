"""Reads the stretches of a script that hold words: simple commands, redirects, tests and headers."""

import re
from collections.abc import Callable

from shellgate_policy.model.values import Span
from shellgate_policy.shell.syntax import heredocs, old_bash
from shellgate_policy.shell.syntax.cursor import Cursor
from shellgate_policy.shell.syntax.nodes import (
    Arm,
    Assignment,
    Calculation,
    Case,
    Conditional,
    DoubtError,
    For,
    Parameter,
    Redirect,
    Simple,
    Substitution,
    Text,
    Word,
)
from shellgate_policy.shell.syntax.words import NAME, SPLIT_TOKEN, WORD_END, WordReader
from shellgate_policy.support.regexes import regex

DECLARATIONS = frozenset({"export", "local", "declare", "typeset", "readonly"})

_PLAIN_QUOTES = regex(r"""^(?:'[^']*+'|"[^"`(]*+")$""")
_REDIRECT = regex(rf"([0-9]++|\{{{NAME}(?:\[.{{0,99}}\])?\}})?(<<<|<<-?|<[>&]|>[>&|]|[<>](?!\())|(&>>?)")
_MAY_START_REDIRECT = frozenset("0123456789{<>&")
_MAY_PREFIX_OPERATOR = frozenset("0123456789}&")
_COMMAND_END = frozenset(("", "\n", ";", "&", "|", ")", "("))
_ASSIGNMENT = regex(rf"({NAME})(?=\+?=|\[)")
_ASSIGNS_MORE = regex(r"\$\{\w++:?=|\$\(\(")
_EQUALS = regex(r"(\+?)=")
_WORD_END = regex(WORD_END)
_LOOP_VARIABLE = regex(NAME + WORD_END)
_IN = regex("in" + WORD_END)
_TEST_END = regex(r"\]\]" + WORD_END)
_CONNECTIVE = regex(r"&&|\|\|")
_TEST_PREFIX = regex(r"\(|!" + WORD_END)
_UNARY = regex(r"-[a-hknoprstuvwxzGLNORS]")
_BINARY = regex(r"(?:[=!]?=|=~|-(?:eq|ne|[lg][te]|[no]t|ef)|(?<=[ \t])[<>])(?=[ \t])")
_KEY = regex(r"""\[(?:[\w./:-]++|"[\w ./:-]++"|'[\w ./:-]++')\]=""")
_PLAIN_ARGUMENT = regex(r"""(([\w./=:,@%+-]++)|'([^']++)'|"([^"\\$`]++)")(?: ++(?![#\\\t])|(?=[\n;|]|\Z))""")
_PLAIN_PROGRAM = regex(rf"(?!{'|'.join(DECLARATIONS)})[\w./-]++(?: |\Z)")
_CLOSING = regex(r"[ \t\n]*+\)")
_ALL_ARGUMENTS = (Parameter('"$@"', True, "@"),)


class ClauseReader(WordReader):
    """Reads what lies between keywords and operators, and the heredocs that are open at the end of a line."""

    def __init__(self, cursor: Cursor, in_substitution: bool = False) -> None:
        super().__init__(cursor, in_substitution)
        self.open_heredocs: list[Redirect] = []

    def newline(self) -> bool:
        """Reads the end of a line, if it comes next, and the heredocs that follow it."""
        if not self.cursor.take("\n"):
            return False
        for heredoc in self.open_heredocs:
            heredoc.target = self._heredoc_body(heredoc)
        # bash 5.2 prints a substitution and reads it again, and loses a `;` after a heredoc on the way.
        if self.open_heredocs and self.in_substitution and not self.cursor.ahead(_CLOSING):
            raise DoubtError(
                "commands follow a heredoc inside `$(...)`; end the substitution after the heredoc"
            )
        self.open_heredocs.clear()
        return True

    def skip_lines(self) -> None:
        self.cursor.skip_blanks()
        while self.newline():
            self.cursor.budget.spend()
            self.cursor.skip_blanks()

    def simple(self) -> Simple:
        cursor = self.cursor
        start = end = name_start = cursor.position
        assignments: list[Assignment] = []
        words: list[Word | Assignment] = []
        redirects: list[Redirect] = []
        assigns = not _PLAIN_PROGRAM.match(cursor.text, start)
        while True:
            if not words:
                name_start = cursor.position
            if not assigns:
                end = self._plain_arguments(words) or end
            character = cursor.peek()
            if character in _MAY_START_REDIRECT and (redirect := self.redirect()):
                redirects.append(redirect)
            elif character in _COMMAND_END:
                break
            elif assigns and (assignment := self._assignment(words)):
                (words if words else assignments).append(assignment)
            else:
                words.append(self.word())
                assigns = words[0].source in DECLARATIONS
            end = cursor.position
            cursor.skip_blanks()
        if character == "(" or end == start:
            raise cursor.unexpected()
        cursor.position = end
        if cursor.may_be_old and words and any(_ASSIGNS_MORE.search(each.source) for each in assignments[1:]):
            raise old_bash.doubt("an assignment inside another")
        if words:
            cursor.command_starts.append(name_start)
        return Simple(cursor.span(start), tuple(assignments), tuple(words), tuple(redirects))

    def _plain_arguments(self, words: list[Word | Assignment]) -> int:
        """A short cut for what most arguments are. Returns where the last one ends, or 0 for none."""
        cursor = self.cursor
        position, end = cursor.position, 0
        while plain := _PLAIN_ARGUMENT.match(cursor.text, position):
            source, bare, single, double = plain.groups()
            text, end = bare or single or double, position + len(source)
            words.append(Word(source, cursor.within or Span(position, end), (Text(text, True),), text))
            position = plain.end()
            cursor.budget.spend()
        cursor.position = position
        return end

    def redirect(self) -> Redirect | None:
        cursor = self.cursor
        start = cursor.position
        found = cursor.match(_REDIRECT)
        if not found:
            return None
        if cursor.joined_before(start) in _MAY_PREFIX_OPERATOR:
            raise DoubtError(SPLIT_TOKEN)
        number, operator = found[1] or "", found[2] or found[3]
        if number.startswith("{") or len(number) > 3:
            raise DoubtError(f"the descriptor in `{found[0]}` cannot be followed; use a number below 10")
        if len(number) > 1 or operator in ("<<<", "&>", "&>>"):
            cursor.needs_bash(found[0])
        if operator == "&>>":
            cursor.needs_new_bash(operator)
        if cursor.peek(3) == "\\\n-":
            raise cursor.unexpected()
        cursor.skip_blanks()
        if not (operator in ("<&", ">&") and cursor.peek().isdigit()):
            self._refuse_descriptor()
        if operator in ("<&", ">&") and cursor.take("-") and not cursor.match(_WORD_END):
            raise cursor.unexpected()
        closes = operator in ("<&", ">&") and cursor.since(start).endswith("-")
        target = Word("-", cursor.span(start), (Text("-", False),), "-") if closes else self.word()
        if operator == "<<<" and any(
            isinstance(p, Parameter | Substitution) and not p.quoted for p in target.parts
        ):
            cursor.needs_new_bash(f"<<<{target.source}")
        descriptor = int(number) if number else int(operator[0] != "<")
        redirect = Redirect(descriptor, operator, target, cursor.span(start))
        if operator in ("<<", "<<-"):
            self.open_heredocs.append(redirect)
        return redirect

    def conditional(self, start: int) -> Conditional:
        """Accepts no more than bash does: after a syntax error in `eval` or backticks, a script goes on."""
        cursor = self.cursor
        cursor.needs_bash("[[")
        words: list[Word] = []
        depth = 0
        while not words or cursor.match(_CONNECTIVE):
            self.skip_lines()
            while prefix := cursor.match(_TEST_PREFIX):
                cursor.budget.spend()
                depth += prefix[0] == "("
                self.skip_lines()
            words += self._test()
            while depth and cursor.take(")"):
                depth -= 1
                self.skip_lines()
        if depth or not cursor.match(_TEST_END):
            raise cursor.unexpected()
        return Conditional(cursor.span(start), tuple(words))

    def _test(self) -> list[Word]:
        cursor = self.cursor
        words = [self._test_operand(self.word)]
        start = cursor.position
        if words[0].source in ("-v", "-R"):
            cursor.needs_new_bash(f"[[ {words[0].source}")
        if _UNARY.fullmatch(words[0].source):
            words.append(self._test_operand(self.word))
        elif binary := cursor.match(_BINARY):
            operator = binary[0]
            words.append(Word(operator, cursor.span(start), (Text(operator, True),), operator))
            words.append(self._test_operand(self.regex if operator == "=~" else self.word))
        if len(words) > 1:
            self.skip_lines()
        return words

    def _test_operand(self, read: Callable[[], Word]) -> Word:
        self.cursor.skip_blanks()
        self._refuse_descriptor()
        word = read()
        if word.source in ("", "]]") or self.cursor.peek() == "(":
            raise self.cursor.unexpected()
        self.cursor.skip_blanks()
        return word

    def _refuse_descriptor(self) -> None:
        """Bash never takes the `2` of `2>` for a word, even where only a word can stand."""
        if self.cursor.ahead(_REDIRECT):
            raise self.cursor.unexpected()

    def calculation(self, closer: str = "))") -> Calculation:
        start = self.cursor.position
        self.cursor.needs_bash("((")
        expression = self.arithmetic(closer)
        return Calculation(self.cursor.span(start), expression)

    def for_header(self, start: int) -> For | tuple[Calculation, ...]:
        """Reads from after `for` to before `do`."""
        cursor = self.cursor
        cursor.skip_blanks()
        header: For | tuple[Calculation, ...]
        if cursor.take("(("):
            header = (self.calculation(";"), self.calculation(";"), self.calculation())
        elif name := cursor.match(_LOOP_VARIABLE):
            self.skip_lines()
            has_list = cursor.match(_IN)
            words = self._word_list() if has_list else (Word('"$@"', cursor.span(start), _ALL_ARGUMENTS),)
            header = For(cursor.span(start), name[0], words)
        else:
            raise cursor.unexpected()
        cursor.skip_blanks()
        cursor.take(";")
        return header

    def case_header(self, start: int) -> Case:
        cursor = self.cursor
        cursor.skip_blanks()
        subject = self.word()
        self.skip_lines()
        if not cursor.match(_IN):
            raise cursor.unexpected()
        return Case(cursor.span(start), subject)

    def arm_header(self) -> Arm:
        cursor = self.cursor
        cursor.take("(")
        patterns: list[Word] = []
        while not patterns or cursor.take("|"):
            cursor.skip_blanks()
            patterns.append(self.word())
            cursor.skip_blanks()
        if not cursor.take(")"):
            raise cursor.unexpected()
        return Arm(tuple(patterns))

    def _word_list(self) -> tuple[Word, ...]:
        words = []
        self.cursor.skip_blanks()
        while self.cursor.peek() not in _COMMAND_END:
            words.append(self.word())
            self.cursor.skip_blanks()
        return tuple(words)

    def _assignment(self, before: list[Word | Assignment]) -> Assignment | None:
        cursor = self.cursor
        start = cursor.position
        name = cursor.match(_ASSIGNMENT)
        if not name:
            return None
        cursor.budget.spend()
        subscript = self.arithmetic("]") if cursor.take("[") else None
        equals = cursor.match(_EQUALS)
        if not equals:
            raise cursor.unexpected()
        has_keys = len(before) > 1 and bool(re.fullmatch(r"-[gr]*A[gr]*", before[1].source))
        elements = self._elements(has_keys) if subscript is None and cursor.take("(") else None
        value = self.bare_parts() if elements is None else ()
        if equals[1] or subscript is not None or elements is not None:
            cursor.needs_bash(cursor.since(start))
        source, span = cursor.since(start), cursor.span(start)
        return Assignment(source, span, name[1], value, bool(equals[1]), subscript, elements)

    def _elements(self, has_keys: bool) -> tuple[Word, ...]:
        cursor = self.cursor
        elements = []
        if self.open_heredocs:
            raise cursor.unexpected()
        self.skip_lines()
        while not cursor.take(")"):
            if cursor.peek() == "[" and not (has_keys and cursor.ahead(_KEY)):
                raise DoubtError("this `([key]=value)` cannot be followed; assign the elements one by one")
            elements.append(self.word())
            # Bash 5.2 overlooks it, and after the syntax error runs the next line, even a heredoc's.
            if self.in_substitution and "\\" in _PLAIN_QUOTES.sub("", elements[-1].source):
                raise DoubtError("in a substitution, an array's backslash cannot be followed; use quotes")
            if re.match(r"\w+=.*~", elements[-1].source, re.DOTALL):
                raise DoubtError(
                    "a `~` after `=` is not expanded in an array; write $HOME, or quote the word"
                )
            self.skip_lines()
        if not cursor.match(_WORD_END):
            raise cursor.unexpected()
        return tuple(elements)

    def _heredoc_body(self, heredoc: Redirect) -> Word:
        cursor = self.cursor
        start = cursor.position
        body = heredocs.read_body(cursor, heredoc, self.in_substitution)
        if heredocs.is_quoted(heredoc.target):
            return Word("a heredoc", cursor.span(start), (Text(body, True),), body)
        inner = cursor.inner(body, start)
        parts = type(self)(inner).heredoc_parts()
        cursor.adopt_commands(inner, start)
        return Word("a heredoc", cursor.span(start), parts)
