"""Every built-in catalog file loads, can be found, and does what its examples say."""

from pathlib import Path

import pytest

from shellgate_policy import yamlfile
from shellgate_policy.catalog import load
from shellgate_policy.catalog.catalog import PROGRAMS_FOLDER, Catalog
from tests.support.facts import facts_of, read_examples

FILES = sorted(Path(PROGRAMS_FOLDER).glob("*.yaml"))
each_file = pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples").resolve() / "project"
    folder.mkdir()
    return folder


@each_file
def test_examples_hold(file, workspace):
    examples = read_examples(file)
    assert examples
    wrong = [
        f"{command} => {', '.join(sorted(found))}\n    but the example says {', '.join(sorted(expected))}"
        for command, expected in examples
        if (found := facts_of(command, workspace)) != expected
    ]
    if wrong:
        pytest.fail("\n".join(wrong), pytrace=False)


@each_file
def test_each_program_is_found_in_its_own_file(file):
    catalog = Catalog()
    described = load.programs(yamlfile.load(str(file)))
    assert [spelling for spelling, entry in described.items() if catalog.entry(spelling) != entry] == []
