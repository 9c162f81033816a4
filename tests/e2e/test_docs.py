"""The manual agrees with itself and with the program."""

import re

import pytest
import yaml

from testbed.processes import ROOT
from tests.e2e.chart import CHART
from tests.e2e.team import command

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.+)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_its_heading(page):
    broken = []
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{file}#{anchor}")
    assert broken == []


def test_the_program_describes_itself_in_one_sentence_and_every_flag_is_in_the_manual():
    sentence = (ROOT / "README.md").read_text().splitlines()[2]
    helps = [
        command(*words, "--help", text=True).stdout for words in ([], ["inspect"], ["explain"], ["report"])
    ]
    assert helps[0].splitlines()[0] == sentence
    assert yaml.safe_load((CHART / "Chart.yaml").read_text())["description"] == sentence
    manual = "".join(page.read_text() for page in PAGES)
    flags = set(re.findall(r"--[a-z][\w.-]*[a-z]", "".join(helps)))
    # The manual has the short spellings of these.
    assert {flag for flag in flags if flag not in manual} <= {
        "--all-namespaces",
        "--filename",
        "--output",
        "--selector",
    }
