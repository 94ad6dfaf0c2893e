"""Reads one word by bash's rules: its quoting, and the expansions inside it."""

import re
from abc import ABC, abstractmethod

from shellgate_policy.shell.syntax import old_bash
from shellgate_policy.shell.syntax.cursor import Cursor
from shellgate_policy.shell.syntax.escapes import decode_ansi_c, has_braces_between_quotes
from shellgate_policy.shell.syntax.nodes import (
    Arithmetic,
    Block,
    DoubtError,
    Parameter,
    Part,
    Parts,
    ProcessSubstitution,
    Substitution,
    Text,
    Word,
)
from shellgate_policy.support.regexes import regex

NAME = r"[A-Za-z_][A-Za-z0-9_]*+"
WORD_END = r"(?=(?>\\\n)*+(?:[ \t\n;&|()]|[<>](?!\()|\Z))"

_PLAIN_WORD = regex(r"""[^ \t\n;&|()<>'"\\$`*?\[{~]++""" + WORD_END)
_BARE = regex(r"""[^ \t\n;&|()<>'"\\$`]+""")
_EXPANDS = regex(r"[*?\[{~]")
_IN_QUOTES = regex(r'[^"\\$`]+')
_IN_HEREDOC = regex(r"[^\\$`]+")
_IN_OPERAND = regex(r"""[^{}/:'"\\$`<>]+|[/:]|[<>](?![(\\])""")
_IN_ARITHMETIC = regex(r"[\w \t\n+\-*/%<>=!&|^~?:,]+|(?<=[0-9])#", re.ASCII)
_IN_REGEX = regex(r"""[^ \t\n;&()<>'"\\$`]+""")
_SINGLE_QUOTED = regex(r"'([^']*+)'")
_ENCODED = regex(r"\$'(?!(?>\\[tnr])++')")
_ANSI_C_QUOTED = regex(r"'((?>[^'\\]++|\\.)*+)'", re.DOTALL)
_BACKQUOTED = regex(r"`((?>[^`\\]++|\\.)*+)`", re.DOTALL)
_SHORT_PARAMETER = regex(NAME + r"|[0-9@*#?$!-]")
_LONG_PARAMETER = regex(rf"([#!](?=[\w@*]))?({NAME}|[0-9]{{1,4}}|[@*#?$!-])", re.ASCII)
_WHOLE_ARRAY = regex(r"\[([@*])\]")
_OPERATOR = regex(r":?[-=?+]|##?|%%?|/[/#%]?|\^\^?|,,?|:|@[QULu](?=\})")
_DEFAULTING = regex(r":?[-=?+]")
_NEW_VARIABLES = frozenset({"BASHPID", "EPOCHSECONDS", "SRANDOM"})
_NEW_ESCAPE = regex(r"\\[uU]")
_QUOTING = regex(r"""['"\\]""")
_SAFE_CONTINUATION = regex(r"""(?<=["',/:=])\\\n(?![~\\])|\\\n(?=[ \t\n])""")

SPLIT_TOKEN = "a backslash at the end of a line splits a word; put a space before it, or join the lines"
_ODD_PARAMETER = "this form of `${...}` cannot be followed; use a plain variable, or write the value out"


class WordReader(ABC):
    """Reads words. A subclass reads the commands that substitutions hold."""

    def __init__(self, cursor: Cursor, in_substitution: bool) -> None:
        self.cursor = cursor
        self.in_substitution = in_substitution

    @abstractmethod
    def parenthesized(self) -> Block:
        """Reads commands up to and including the `)` that closes a substitution."""

    @abstractmethod
    def script_in(self, cursor: Cursor) -> Block:
        """Reads the commands of another text."""

    def word(self) -> Word:
        cursor = self.cursor
        start = cursor.position
        cursor.budget.spend()
        if plain := cursor.match(_PLAIN_WORD):
            text = plain[0]
            return Word(text, cursor.span(start), (Text(text, False),), text)
        parts = self.bare_parts()
        if not parts:
            raise cursor.unexpected()
        return Word(cursor.since(start), cursor.span(start), parts, _literal(parts))

    def bare_parts(self) -> Parts:
        cursor = self.cursor
        start = cursor.position
        parts: list[Part] = []
        while True:
            if bare := cursor.match(_BARE):
                parts.append(Text(bare[0], False))
            if cursor.peek(2) in ("<(", ">("):
                parts.append(self._process_substitution())
            elif not self._special(parts):
                break
        if any(map(_fools_braces, parts)) and has_braces_between_quotes(cursor.since(start)):
            raise DoubtError("braces cannot be followed beside quotes within quotes; use `$(...)`")
        if cursor.may_be_old and any(map(_hides_braces, parts)):
            old_bash.check_braces(cursor.since(start))
        return tuple(parts)

    def regex(self) -> Word:
        """The word after `=~`, in which `|` and parentheses are text."""
        cursor = self.cursor
        start, depth = cursor.position, 0
        parts: list[Part] = []
        while True:
            cursor.budget.spend()
            cursor.match(_IN_REGEX)
            if cursor.take("("):
                depth += 1
            elif depth and cursor.take(")"):
                depth -= 1
            elif not (self._special(parts) or (depth and cursor.take(" "))):
                break
        if depth or ("(" in cursor.since(start) and self._may_reread(start)):
            raise cursor.unexpected()
        return Word(cursor.since(start), cursor.span(start), tuple(parts))

    def heredoc_parts(self) -> Parts:
        return self._quoted_parts(_IN_HEREDOC, "")

    def arithmetic(self, closer: str) -> Parts:
        cursor = self.cursor
        cursor.descend()
        parts: list[Part] = []
        depth = 0
        while depth or not cursor.take(closer):
            cursor.budget.spend()
            character = cursor.peek()
            if plain := cursor.match(_IN_ARITHMETIC):
                parts.append(Text(plain[0], True))
            elif character == "$":
                parts.append(self._dollar(quoted=True))
            elif character == '"' and closer == "]":
                self._special(parts)
            elif character == "(" or (character == ")" and depth):
                depth += 1 if character == "(" else -1
                cursor.position += 1
                parts.append(Text(character, True))
            else:
                raise DoubtError(
                    "this arithmetic cannot be followed; keep to numbers, variables and operators, "
                    "and write nested subshells as `( (`"
                )
        cursor.depth -= 1
        return tuple(parts)

    def _special(self, parts: list[Part]) -> bool:
        """Reads a quotation, an escape or an expansion outside double quotes, if one comes next."""
        cursor = self.cursor
        character = cursor.peek()
        if character == "'":
            parts.append(Text(self._enclosed(_SINGLE_QUOTED), True))
        elif character == '"':
            cursor.position += 1
            parts += self._quoted_parts(_IN_QUOTES, '"')
        elif character == "$":
            parts.append(self._dollar(quoted=False))
        elif character == "`":
            parts.append(self._backquoted(quoted=False, escapable="$`\\"))
        elif character != "\\":
            return False
        elif (escaped := cursor.peek(2)[1:]) not in ("", "\n"):
            cursor.position += 2
            parts.append(Text(escaped, True))
        elif not cursor.match(_SAFE_CONTINUATION):
            raise DoubtError(SPLIT_TOKEN)
        cursor.budget.spend()
        return True

    def _may_reread(self, start: int) -> bool:
        """Between brackets in double quotes or a substitution, bash may decode `$'...'` and read it as code.

        The pattern of a plain variable is safe.
        """
        source = self.cursor.since(start)
        return "$'" in source if self.in_substitution else bool(_ENCODED.search(source))

    def _enclosed(self, pattern: re.Pattern[str]) -> str:
        found = self.cursor.match(pattern)
        if not found:
            raise DoubtError(f"a {self.cursor.peek()} is never closed; close it, or escape it")
        return found[1]

    def _quoted_parts(self, plain: re.Pattern[str], closer: str) -> Parts:
        cursor = self.cursor
        escapable = "$`\\" + closer
        parts: list[Part] = []
        while True:
            if text := cursor.match(plain):
                parts.append(Text(text[0], True))
            character = cursor.peek()
            if character == closer:
                cursor.position += len(closer)
                return tuple(parts) or (Text("", True),)
            cursor.budget.spend()
            if character == "$":
                parts.append(self._dollar(quoted=True))
            elif character == "`":
                parts.append(self._backquoted(quoted=True, escapable=escapable))
            elif escaped := cursor.peek(2)[1:]:
                cursor.position += 2
                if escaped != "\n":
                    parts.append(Text(escaped if escaped in escapable else "\\" + escaped, True))
            else:
                raise DoubtError('a " is never closed; close it, or escape it')

    def _backquoted(self, quoted: bool, escapable: str) -> Substitution:
        cursor = self.cursor
        start = cursor.position
        inside = self._enclosed(_BACKQUOTED)
        if "\\\n" in inside:
            raise DoubtError("a line is continued inside backticks; use `$(...)` instead")
        code = re.sub(r"\\(.)", lambda pair: pair[1] if pair[1] in escapable else pair[0], inside)
        inner = cursor.inner(code, start)
        body = self.script_in(inner)
        cursor.adopt_commands(inner, start + 1)
        return Substitution(cursor.since(start), quoted, body)

    def _process_substitution(self) -> ProcessSubstitution:
        cursor = self.cursor
        start = cursor.position
        cursor.needs_bash("<(...)")
        cursor.position += 2
        if cursor.peek() == "(":
            raise cursor.unexpected()
        body = self.parenthesized()
        return ProcessSubstitution(cursor.since(start), body)

    def _dollar(self, quoted: bool) -> Part:
        cursor = self.cursor
        start = cursor.position
        cursor.position += 1
        if cursor.take("(("):
            expression = self.arithmetic("))")
            return Arithmetic(cursor.since(start), quoted, expression)
        if cursor.take("("):
            body = self.parenthesized()
            return Substitution(cursor.since(start), quoted, body)
        if cursor.take("{"):
            return self._long_parameter(start, quoted)
        name = cursor.match(_SHORT_PARAMETER)
        if cursor.peek(2) == "\\\n" and not cursor.peek(3)[2:].isspace():
            raise DoubtError(SPLIT_TOKEN)
        following = cursor.peek()
        if name and cursor.may_be_old and name[0] in _NEW_VARIABLES:
            raise old_bash.doubt(f"`${name[0]}`")
        if name and not (name[0] == "$" and following in ("(", "{")):
            return Parameter(cursor.since(start), quoted, name[0])
        if following == "'" and not quoted:
            cursor.needs_bash("$'...'")
            if _NEW_ESCAPE.search(escaped := self._enclosed(_ANSI_C_QUOTED)):
                cursor.needs_new_bash(cursor.since(start))
            return Text(decode_ansi_c(escaped), True)
        if name or following == "[" or (following == '"' and not quoted):
            raise DoubtError(f"`{cursor.since(start)}{following}` cannot be followed; escape the `$`")
        return Text("$", quoted)

    def _long_parameter(self, start: int, quoted: bool) -> Parameter:
        cursor = self.cursor
        head = cursor.match(_LONG_PARAMETER)
        if not head:
            raise DoubtError(_ODD_PARAMETER)
        marker, name = head.groups()
        if cursor.may_be_old and name in _NEW_VARIABLES:
            raise old_bash.doubt(f"`${name}`")
        whole = cursor.match(_WHOLE_ARRAY)
        subscript: Parts | None = (Text(whole[1], False),) if whole else None
        if not whole and cursor.take("["):
            subscript = self.arithmetic("]")
        found = cursor.match(_OPERATOR)
        operator = found[0] if found else ""
        operands = self._operands(operator, quoted) if operator else ()
        is_odd = (marker == "!" and not whole) or (operator and (marker or name in "#?$!-"))
        is_odd = is_odd or ((subscript or operator[:1] not in "#%/") and self._may_reread(start))
        if is_odd or (subscript is not None and not name.isidentifier()) or not cursor.take("}"):
            raise DoubtError(_ODD_PARAMETER)
        if subscript is not None or not (operator[:1] in "#%" or _DEFAULTING.fullmatch(operator)):
            cursor.needs_bash(cursor.since(start))
        # bash 3.2 has no operators for case, and keeps some quotes and backslashes in a replacement.
        if operator.startswith(("^", ",", "@")) or (
            operator[:1] == "/" and _QUOTING.search(cursor.since(start))
        ):
            cursor.needs_new_bash(cursor.since(start))
        operator = {"#": "length", "!": "keys"}.get(marker, operator)
        return Parameter(cursor.since(start), quoted, name, subscript, operator, operands)

    def _operands(self, operator: str, quoted: bool) -> tuple[Parts, ...]:
        separator = operator[0] if operator[0] == "/" or operator == ":" else "}"
        # Double quotes around the whole reach into a default value, but not into a pattern.
        as_text = quoted and bool(_DEFAULTING.fullmatch(operator))
        first = self._operand(separator, quoted, as_text)
        if separator != "}" and self.cursor.take(separator):
            return first, self._operand("}", quoted, as_text)
        return (first,)

    def _operand(self, separator: str, quoted: bool, as_text: bool) -> Parts:
        cursor = self.cursor
        cursor.descend()
        parts: list[Part] = []
        first = cursor.position
        while (character := cursor.peek()) not in (separator, "}"):
            start = cursor.position
            cursor.budget.spend()
            if plain := cursor.match(_IN_OPERAND):
                parts.append(Text(plain[0], as_text))
            elif character == "$" and quoted and cursor.peek(2) not in ("$'", '$"'):
                parts.append(self._dollar(as_text))
            elif not self._special(parts) or (quoted and _requotes(cursor.since(start), as_text)):
                raise DoubtError(_ODD_PARAMETER)
            elif as_text and (start != first or cursor.peek() != "}"):
                raise DoubtError(_ODD_PARAMETER)  # bash drops these quotes first: `"$a"b` becomes `$ab`.
        cursor.depth -= 1
        return tuple(parts)


def _fools_braces(part: Part) -> bool:
    """In "${...}" and "`...`", brace expansion takes an inner quote for the closing one."""
    if not isinstance(part, Parameter | Substitution):
        return False
    return part.quoted and '"' in part.source and not part.source.startswith("$(")


def _hides_braces(part: Part) -> bool:
    return type(part) is ProcessSubstitution or (not isinstance(part, Text) and '"' in part.source)


def _requotes(source: str, as_text: bool) -> bool:
    """Whether this means something else in a `${...}` that stands in double quotes."""
    if source[0] == '"':
        return bool(re.search(r"[\\'`]|(?<!\$)\{|\$\"", source))
    return as_text or source[0] != "\\"


def _literal(parts: Parts) -> str | None:
    texts = []
    for part in parts:
        if type(part) is not Text or (not part.quoted and _EXPANDS.search(part.text)):
            return None
        texts.append(part.text)
    return "".join(texts)
