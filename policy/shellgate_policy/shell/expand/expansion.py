"""Expands words in one state, in one of the ways that they may turn out."""

import pwd
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TypeVar

from shellgate_policy.model.actions import Read
from shellgate_policy.model.temp_paths import PIPE, generated_path, is_below_generated, with_example_names
from shellgate_policy.model.unknowns import concatenate, either, is_many_words
from shellgate_policy.model.values import Unknown, Value, shown
from shellgate_policy.shell.expand.arithmetic import number
from shellgate_policy.shell.expand.braces import expand_braces
from shellgate_policy.shell.expand.evaluator import Evaluator
from shellgate_policy.shell.expand.fields import Kind, Piece, as_pattern, expanded, has_loose_boundary, split
from shellgate_policy.shell.expand.parameters import expand_parameter
from shellgate_policy.shell.runtime.globs import Glob
from shellgate_policy.shell.runtime.patterns import has_wildcards
from shellgate_policy.shell.runtime.state import State, Variable
from shellgate_policy.shell.runtime.walker import Walker
from shellgate_policy.shell.syntax import old_bash
from shellgate_policy.shell.syntax.nodes import (
    Arithmetic,
    Assignment,
    DoubtError,
    Parameter,
    Parts,
    Substitution,
    Text,
    Word,
)
from shellgate_policy.support.regexes import regex

T = TypeVar("T")

_MAX_EXPANSIONS = 64
_MAX_OUTPUTS = 3
_LONE_DOLLAR = Text("$", False)
_WILDCARD = regex(r"[*?\[]")
_NEW_SEQUENCE = regex(r"(?:\{|\.\.)-?0\d|\.\.-?\w++\.\.")
_LIKE_ASSIGNMENT = regex(r"[A-Za-z_]\w*(?:\+?=|\[)", re.ASCII)


def expansions(walker: Walker, state: State, expand: "Callable[[Expander], T]") -> "list[tuple[Expander, T]]":
    """Calls `expand` once for each combination of the choices that it meets."""
    results = []
    pending: list[list[object]] = [[]]
    while pending:
        expander = Expander(walker, state, pending.pop())
        results.append((expander, expand(expander)))
        pending += expander.untried
        if len(results) + len(pending) > _MAX_EXPANSIONS:
            raise DoubtError("this command can expand in too many ways; write its arguments out")
    return results


class Expander(Evaluator):
    """Turns words into arguments in bash's order: braces, tildes, substitutions, splitting, then globs."""

    prefixed: tuple[str, ...] = ()
    """The variables that are set so far for the command whose prefix is being expanded."""
    _globs: tuple[tuple[Glob, str], ...] = ()

    def fields(self, word: Word) -> list[Value]:
        if word.literal is not None:
            return [word.literal]
        words = expand_braces(word.parts, self.budget)
        if words != [word.parts] and self.walker.posix:
            raise DoubtError(
                "braces expand only where sh is bash; run this with bash, or write the words out"
            )
        if words != [word.parts] and self.walker.may_be_old and _NEW_SEQUENCE.search(word.source):
            raise old_bash.doubt("a range in braces with a step or a leading zero")
        fields: list[Value] = []
        for parts in words:
            if _LIKE_ASSIGNMENT.match(word.source) and any(map(_has_later_tilde, parts)):
                if self.walker.posix or len(words) > 1 or not re.match(r"\w+=", word.source):
                    raise DoubtError("a `~` after `=` is not expanded by every shell; write $HOME")
                parts = self._with_homes(parts, re.compile(r"(?:^(\w+=)|(:))(~[^/:]*)"))
            pieces = self.pieces(parts)
            if len(parts) > 1 and has_loose_boundary(pieces):
                pieces = [expanded(Unknown(word.source, splits=True), quoted=True)]
            split_fields = split(pieces, self.separators())
            if _LONE_DOLLAR in parts and split_fields != split(pieces, ""):
                raise DoubtError("bash may not split a word that has a lone `$`; put it in double quotes")
            for field in split_fields:
                if kept := self._settled(field):
                    fields += self._globbed(kept, word)
        self.budget.spend(len(fields))
        return fields

    def text(self, parts: Parts, source: str) -> Value:
        pieces = self.pieces(parts)
        if has_loose_boundary(pieces):
            return Unknown(source)
        quoted = self._settled([Piece(piece.value, Kind.QUOTED) for piece in pieces])
        value = concatenate([piece.value for piece in quoted], source, self.state.cwd)
        if isinstance(value, Unknown) and value.splits:
            return replace(value, splits=False, several=value.numeric)
        return value

    def assigned(self, parts: Parts, source: str) -> Value:
        return self.text(self._with_homes(parts, re.compile(r"(?:^()|(:))(~[^/:]*)")), source)

    def pieces(self, parts: Parts) -> list[Piece]:
        pieces: list[Piece] = []
        if parts and isinstance(parts[0], Text) and parts[0].text.startswith("~"):
            parts = self._with_homes(parts, re.compile(r"^()()(~[^/]*)"))
        for part in parts:
            if isinstance(part, Text):
                pieces.append(Piece(part.text, Kind.QUOTED if part.quoted else Kind.BARE))
            elif isinstance(part, Parameter):
                self.budget.spend()
                pieces += expand_parameter(self, part)
            elif isinstance(part, Substitution):
                pieces.append(expanded(self.choose(partial(self._outputs, part)), part.quoted))
            elif isinstance(part, Arithmetic):
                pieces.append(expanded(number(self.calculate(part.expression), part.source), part.quoted))
            else:
                after = self.walker.detached(part.body, self._forked(), reads_pipe=part.source[0] == ">")
                self.state = after._replace(variables=self.state.variables)
                pieces.append(Piece(generated_path(part.source, PIPE), Kind.QUOTED))
                self.walker.descriptors.named_a_pipe()
        self.budget.spend(len(pieces) + (sum(len(p.value) for p in pieces if isinstance(p.value, str)) >> 9))
        return pieces

    def perform(self, assignment: Assignment) -> None:
        name, source = assignment.name, assignment.source.partition("=")[2]
        if assignment.elements is not None:
            elements = tuple(field for word in assignment.elements for field in self.fields(word))
            self.assign_array(name, elements, assignment.appends)
        elif assignment.subscript is not None:
            self.assigned(assignment.value, source)
            self.index(name, assignment.subscript)
            self.may_abort()
            self.assign_array(name, (Unknown(f"${name}", splits=True),), appends=False)
        else:
            self.assign_scalar(name, self.assigned(assignment.value, source), assignment.appends)

    def _forked(self) -> State:
        """In `x=b y=$(one; two) cmd`, bash shows the new `x` to `one`, and the old to `two`."""
        # Bash matches a command's globs only after all its substitutions, which may write files.
        with self.walker.out_of_order():
            for glob, source in self._globs:
                self.walker.glob(glob, source)
        state, self._globs = self.state, ()
        for name in self.prefixed:
            state = state.with_variable(name, Variable(Unknown(f"${name}"), exported=True))
        return state

    def _outputs(self, substitution: Substitution) -> list[Value]:
        outputs = self.walker.outputs(substitution.body, self._forked())
        unknowns = [output for output in outputs if isinstance(output, Unknown)]
        if "" in outputs and any(not (output.prefix or output.below) for output in unknowns):
            outputs.remove("")  # It is among what the unknown one may be.
        few = outputs if len(outputs) <= _MAX_OUTPUTS else [either(outputs, substitution.source)]
        return [_trimmed(output, substitution) for output in few]

    def _settled(self, field: list[Piece]) -> list[Piece]:
        """Settles whether numbers are empty where that matters: `$!` is then no word, and `.$!.` is `..`."""
        unknowns = [piece.value for piece in field if isinstance(piece.value, Unknown)]
        if not unknowns or not all(each.numeric and each.may_be_empty for each in unknowns):
            return field
        may_vanish = len(unknowns) == len(field) and all(piece.kind is Kind.EXPANDED for piece in field)
        joined = concatenate([piece.value for piece in field], "", self.state.cwd)
        if is_many_words(joined) or not (may_vanish or (isinstance(joined, Unknown) and joined.below)):
            return field
        known = [piece for piece in field if isinstance(piece.value, str)]
        if self.can_afford(2):
            return known if self.choose(lambda: (False, True)) else field
        return [Piece(Unknown(unknowns[0].source, splits=may_vanish, numeric=may_vanish), Kind.QUOTED)]

    def _with_homes(self, parts: Parts, tilde: re.Pattern[str]) -> Parts:
        """The pattern's last group is a tilde prefix. With `^`, it applies to the first part only."""
        result = list(parts)
        for index, part in reversed(list(enumerate(parts))):
            if not isinstance(part, Text) or part.quoted or "~" not in part.text:
                continue
            # A leading space keeps `^` from matching in a later part.
            text, position = " " * bool(index) + part.text, int(bool(index))
            pieces: list[Text | Parameter] = []
            for found in tilde.finditer(text):
                if found.end() == len(text) and index + 1 < len(parts):
                    raise DoubtError("this `~` is not expanded by every shell; write $HOME, or quote it")
                pieces += [Text(text[position : found.start(3)], False), _home(found[3])]
                position = found.end()
            pieces.append(Text(text[position:], False))
            result[index : index + 1] = [piece for piece in pieces if piece != Text("", False)]
        return tuple(result)

    def _globbed(self, field: list[Piece], word: Word) -> list[Value]:
        value = concatenate([piece.value for piece in field], word.source, self.state.cwd)
        bare = [piece.value for piece in field if piece.kind is not Kind.QUOTED]
        is_glob = any(isinstance(text, str) and _WILDCARD.search(text) for text in bare)
        if not is_glob or "noglob" in self.state.options:
            return [value]
        if isinstance(value, Unknown):
            climbs = any(isinstance(piece.value, str) and re.search(r"/\.", piece.value) for piece in field)
            start = _WILDCARD.split(value.prefix)[0]
            return [Unknown(word.source, start, splits=True, below=() if climbs else value.below)]
        pattern = as_pattern(field)
        if pattern is None or (self.walker.posix and "[^" in pattern):
            return [Unknown(word.source, splits=True)]
        if self.walker.may_be_old and old_bash.LETTER_RANGE.search(pattern):
            return [Unknown(word.source, splits=True)]
        if not any(map(has_wildcards, pattern.split("/"))):
            return [value]
        glob = Glob(pattern, self.state.cwd, self.state.options)
        self.walker.report(Read(glob.folder, word.span, names_only=True))
        self._globs += ((glob, word.source),)
        return self.choose(partial(self.walker.glob, glob, word.source))


def _has_later_tilde(part: object) -> bool:
    return isinstance(part, Text) and not part.quoted and ("=~" in part.text or ":~" in part.text)


def _home(prefix: str) -> Text | Parameter:
    if name := {"~": "~", "~+": "PWD", "~-": "OLDPWD"}.get(prefix):
        return Parameter(prefix, True, name)
    if not re.fullmatch(r"~[A-Za-z_][\w.-]*", prefix, re.ASCII):
        raise DoubtError(f"`{prefix}` cannot be followed; write the path out, or quote it")
    try:
        return Text(pwd.getpwnam(prefix[1:]).pw_dir, True)
    except KeyError:
        return Text(prefix, True)


def _trimmed(output: Value, substitution: Substitution) -> Value:
    if isinstance(output, str):
        return output.replace("\0", "").rstrip("\n")
    if is_below_generated(output) and "\\" not in shown(
        with_example_names(output)
    ):  # Some shells' echo reads escapes.
        return replace(output, source=substitution.source)
    return replace(
        output,
        source=substitution.source,
        prefix=output.prefix.rstrip("\n"),
        splits=output.splits and not substitution.quoted,
        may_be_empty=bool(output.below) or output.numeric,
        several=output.several or (output.numeric and output.splits),
        parts=(),
        variable="",
    )
