"""A method's docstring is its one full account, for the command and for the reference page."""

import re

import pytest

import stillscene
from stillscene.cli import main


@pytest.mark.parametrize("method", stillscene.methods())
def test_the_command_gives_a_methods_notes_and_citation(method, capsys):
    assert main(["methods", method]) == 0
    sections = r".+\n\nNotes\n-+\n.+\n\nReferences\n-+\n\.\. \[1\] .+(19|20)\d\d"
    assert re.match(sections, capsys.readouterr().out, re.DOTALL)
