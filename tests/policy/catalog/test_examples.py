"""Every built-in catalog file loads, can be found, and does what its examples say."""

from pathlib import Path

import pytest

from shellgate_policy import yamlfile
from shellgate_policy.catalog import load
from shellgate_policy.catalog.catalog import PROGRAMS_FOLDER, Catalog
from tests.support.facts import facts_of, parse_facts

FILES = sorted(Path(PROGRAMS_FOLDER).glob("*.yaml"))
each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples").resolve() / "project"
    folder.mkdir()
    return folder


@each_file
def test_examples_hold(file, workspace):
    lines = yamlfile.load(str(file)).mapping()["examples"].text().splitlines()
    examples = [line.rpartition(" => ") for line in lines if line.strip() and not line.startswith("#")]
    assert examples
    wrong = [
        f"{command.strip()} => {', '.join(sorted(found))}\n    but the example says {expected.strip()}"
        for command, _, expected in examples
        if (found := facts_of(command.strip(), workspace)) != parse_facts(expected)
    ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


@each_file
def test_each_program_is_found_in_its_own_file(file):
    catalog = Catalog()
    described = load.programs(yamlfile.load(str(file)))
    assert [spelling for spelling, entry in described.items() if catalog.entry(spelling) != entry] == []
