"""From an entry and an argv to what that run does, before any path is resolved."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache

from shellgate_policy.actions import Effect, Flag, Invocation
from shellgate_policy.catalog.arguments import Arguments, Operand, may_be_flag, may_be_many, split_freely
from shellgate_policy.catalog.conditions import settle
from shellgate_policy.catalog.entries import (
    FINAL,
    Behaviour,
    Entry,
    Kind,
    Language,
    Output,
    Role,
    Use,
)
from shellgate_policy.catalog.languages import read_code
from shellgate_policy.catalog.languages.find import FindExpression
from shellgate_policy.records import record
from shellgate_policy.shell.unknowns import known_start
from shellgate_policy.values import Unknown, Value, shown

_LONGEST_REMEMBERED = 128
_FREE = Role(Kind.PATH)
_READS_ONLY = frozenset({Effect.READS_ONLY})


@record
class Description:
    invocation: Invocation
    behaviour: Behaviour
    uses: Sequence[Use] = ()
    entry: Entry | None = None
    """Of the innermost subcommand."""
    in_doubt: bool = False
    """The arguments may have been split wrongly."""

    @property
    def is_subcommand(self) -> bool:
        return self.entry is not None and self.entry.name != self.invocation.program


def describe(entry: Entry, argv: Sequence[Value], *, piped: bool = False) -> Description:
    """Short commands such as `head -20` come again and again, and only the catalog has a say in this."""
    size = sum([len(word) + 1 if isinstance(word, str) else _LONGEST_REMEMBERED for word in argv])
    return (_remembered if size < _LONGEST_REMEMBERED else _describe)(entry, tuple(argv), piped)


def _describe(entry: Entry, argv: Sequence[Value], piped: bool) -> Description:
    if entry.language == Language.FIND:
        return _describe_find(entry, argv)
    arguments = Arguments(entry, argv)
    if _only_asks_for_help(arguments):
        effects = arguments.entry.behaviour.effects & {Effect.RUNS_PROJECT_CODE} or _READS_ONLY
        invocation = Invocation(entry.name, tuple(arguments.subcommands), tuple(arguments.flags))
        return Description(invocation, Behaviour(effects), (), arguments.entry)
    placed = arguments.placed
    behaviour, uncertain = settle(arguments.entry, arguments.given, placed, arguments.rest)
    roles = behaviour.args.spread(len(placed))
    uses = [*_flag_uses(arguments, behaviour), *_operand_uses(arguments, roles), *behaviour.touches]
    if (
        behaviour.default
        and len(placed) < len(behaviour.args.roles)
        and not (piped and behaviour.prefers_input)
    ):
        uses.append(Use(behaviour.args.roles[-1], behaviour.default))
    if len(behaviour.args.roles) > 1:
        uses += _shifted_uses(placed, behaviour)
    caveat = _caveat(entry, arguments, behaviour, placed[len(roles) :], uncertain)
    if entry.language:
        uses, problem = read_code(entry.language, uses)
        caveat = caveat or problem
    if arguments.unknown_subcommand and not roles:
        behaviour = Behaviour()
    if caveat:
        behaviour = behaviour._replace(caveat=caveat, prints=Output.UNKNOWN)
    invocation = _invocation(entry, arguments, behaviour, uncertain, uses)
    return Description(invocation, behaviour, uses, arguments.entry, bool(arguments.doubt))


_remembered = lru_cache(maxsize=1024)(_describe)


def describe_freely(program: Value, argv: Sequence[Value], behaviour: Behaviour) -> Description:
    """For a program that has no entry."""
    uses = [Use(_FREE, value, position) for position, value in enumerate(argv[1:], 1)]
    return Description(free_invocation(program, argv[1:]), behaviour, uses)


def free_invocation(program: Value, arguments: Sequence[Value]) -> Invocation:
    words, flags = split_freely(arguments)
    return Invocation(program, tuple(words), tuple(flags), _open_ended(words))


def _open_ended(words: Sequence[Value]) -> bool:
    unknown = [word for word in words if isinstance(word, Unknown)]
    return bool(unknown) and any(may_be_flag(word) or may_be_many(word) for word in unknown)


def _describe_find(entry: Entry, argv: Sequence[Value]) -> Description:
    found = FindExpression(argv)
    behaviour = entry.behaviour._replace(
        caveat=found.doubt, prints=Output.PATHS if found.prints_paths and not found.doubt else Output.UNKNOWN
    )
    invocation = Invocation(entry.name, tuple(found.starts), tuple(found.flags), bool(found.doubt))
    return Description(invocation, behaviour, found.uses, entry, bool(found.doubt))


def _only_asks_for_help(arguments: Arguments) -> bool:
    if len(arguments.flags) != 1 or arguments.operands or arguments.uses:
        return False
    flag = arguments.flags[0]
    if flag.value is not None:
        return False
    spellings = ("--help", "-help") if arguments.subcommands else ("--help", "-help", "--version", "-version")
    for spelling in spellings:
        spec = arguments.entry.flags.get(spelling)
        if (flag.name == spec.name and not spec.roles) if spec else flag.name == spelling:
            return True
    return False


def _flag_uses(arguments: Arguments, behaviour: Behaviour) -> list[Use]:
    if not behaviour.roles:
        return arguments.uses
    roles = dict(behaviour.roles)
    return [replace(use, role=roles.get(use.flag, use.role)) for use in arguments.uses]


def _operand_uses(arguments: Arguments, roles: Sequence[Role]) -> list[Use]:
    unused = iter(roles)
    uses = [Use(role or next(unused, _FREE), value, position) for value, position, role in arguments.operands]
    if uses and arguments.rest and not any(use.arguments for use in arguments.uses):
        uses[-1] = replace(uses[-1], arguments=arguments.rest)
    return uses


def _shifted_uses(placed: Sequence[Value], behaviour: Behaviour) -> list[Use]:
    """A value that becomes no word or several moves the others into their neighbours' roles."""
    splitting = [value for value in placed if isinstance(value, Unknown) and value.splits]
    roles = behaviour.args.roles
    if not splitting:
        return []
    last = roles[-1]
    if last.kind in FINAL:
        return [Use(last, splitting[0])] if splitting[0] is not placed[-1] else []
    if splitting[-1] is placed[-1]:
        # It may be the last word as well as the ones before.
        return [Use(role, placed[-1]) for role in roles[min(len(placed), len(roles) - 1) - 1 :]]
    return [Use(last, value) for value in splitting if last.kind != Kind.INTO]


def _caveat(
    entry: Entry, arguments: Arguments, behaviour: Behaviour, surplus: Sequence[Value], uncertain: bool
) -> str:
    name = " ".join([entry.name, *arguments.subcommands])
    if arguments.doubt:
        return arguments.doubt
    if surplus:
        return f"the catalog does not know `{name} {shown(surplus[0])}`"
    if uncertain:
        return f"what `{name}` does depends on a value that is not known before it runs"
    if not behaviour.effects and not behaviour.harmless:
        return behaviour.caveat or f"the catalog does not say what `{name}` does"
    return behaviour.caveat


def _invocation(
    entry: Entry, arguments: Arguments, behaviour: Behaviour, uncertain: bool, uses: Sequence[Use]
) -> Invocation:
    rest_words, rest_flags = split_freely(arguments.rest)
    operands = sorted(arguments.operands, key=_is_setting) if arguments.entry.matching else arguments.operands
    values = _with_canonical_noun([operand.value for operand in operands], arguments.entry.nouns)
    words = (*arguments.subcommands, *values, *rest_words)
    if arguments.unknown_subcommand and (arguments.doubt or _redefines(entry, uses)):
        words = (*arguments.subcommands, Unknown(shown(operands[0].value), splits=True))
    flags = (*arguments.flags, *map(Flag, behaviour.implies), *rest_flags)
    open_ended = bool(arguments.doubt) or uncertain or _open_ended(words)
    return Invocation(entry.name, words, flags, open_ended)


def _with_canonical_noun(operands: list[Value], nouns: Mapping[str, str]) -> list[Value]:
    """`ns/prod` becomes `namespace prod`."""
    if not nouns or not operands or not isinstance(operands[0], str):
        return operands
    noun, slash, name = operands[0].partition("/")
    if "," in noun:
        return [Unknown(operands[0]), *operands[1:]]
    canonical = nouns.get(noun.lower())
    return [canonical, *([name] if slash else []), *operands[1:]] if canonical else operands


def _is_setting(operand: Operand) -> bool:
    """One such as `+nightly` or `CC=clang` may come anywhere, so it must not displace the others."""
    start = known_start(operand.value)
    return operand.role is not None and ("=" in start or start.startswith("+"))


def _redefines(entry: Entry, uses: Sequence[Use]) -> bool:
    """Whether a setting on the command line may have defined an alias."""
    return entry.language == Language.GIT and any(use.role.kind == Kind.UNSAFE for use in uses)
