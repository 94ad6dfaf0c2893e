"""A loaded policy: its layers, its settings, and the indexes that decisions use."""

from dataclasses import field
from typing import Any

from shellgate_policy.catalog.catalog import Catalog
from shellgate_policy.records import unique_record
from shellgate_policy.rules.model import Chain
from shellgate_policy.rules.rulebook import Stack, stack_of
from shellgate_policy.settings import Settings


class View:
    """Layers that judge commands as one catalog describes them. The built-in layer comes first."""

    def __init__(self, catalog: Catalog, chains: tuple[Chain, ...], workspace: str) -> None:
        self.catalog = catalog
        self._chains = chains
        self._workspace = workspace
        rules = (rule for chain in chains for document in chain.documents for rule in document.rules)
        self._principals = {name for rule in rules for name in rule.principals}
        self._stacks: dict[str, tuple[Stack, ...]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """The indexes are built again, as other threads may be adding to them."""
        return View, (self.catalog, self._chains, self._workspace)

    def stacks(self, principal: str) -> tuple[Stack, ...]:
        principal = principal if principal in self._principals else ""
        if principal not in self._stacks:
            stacks = (stack_of(chain, principal, self.catalog, self._workspace) for chain in self._chains)
            self._stacks[principal] = tuple(stacks)
        return self._stacks[principal]


@unique_record
class Policy:
    revision: str
    """A hash of the content of every layer."""
    settings: Settings
    files: tuple[str, ...]
    """Every path, present or not, whose change calls for a reload. No command may write them."""
    protected: tuple[str, ...]
    """Paths that no command may read or write."""
    layers: tuple[Chain, ...]
    """Managed, user, then project."""
    warnings: tuple[str, ...]
    """What a file says that has no effect."""
    views: tuple[View, ...] = field(repr=False)
    """The first has every layer. The others can only add refusals."""
