"""The manual stays short, names what the code has, and has links and examples that work."""

import re

import pytest
import yaml

from pipeline.protocol.command_table import NAMES
from pipeline.protocol.entries import KINDS
from pipeline.protocol.labels import CATALOGUE
from pipeline.protocol.status import Status
from pipeline.settings import parse_config
from tests.docs.tables import documented
from tests.tools import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def manual(page):
    return (ROOT / "docs" / page).read_text()


def test_the_manual_has_at_most_twenty_pages():
    assert len(PAGES[1:]) <= 20


def test_a_newcomer_reads_at_most_1500_words_after_the_readme():
    assert len(manual("first-fix.md").split()) <= 1500


def settings_examples():
    """Every YAML block but those that show a workflow or an action."""
    for page in PAGES:
        for number, block in enumerate(re.findall(r"(?s)```yaml\n(.*?)```", page.read_text()), 1):
            if not {"jobs", "runs"} & set(yaml.safe_load(block)):
                yield pytest.param(block, id=f"{page.name}-{number}")


@pytest.mark.parametrize("example", list(settings_examples()))
def test_an_example_of_settings_is_valid(example):
    required = "" if "agents" in yaml.safe_load(example) else "agents: {writer: {cli: claude}}\n"
    assert parse_config(required + example).agents


def test_the_table_of_commands():
    names = {f"/pipeline {name}" for name in NAMES}
    assert documented(manual("maintainers.md"), names, lambda span: " ".join(span.split()[:2])) == names


def test_the_tables_of_labels():
    def family(name):
        return re.sub(r"\d$", "N", name)

    families = set(map(family, CATALOGUE))
    assert documented(manual("maintainers.md"), families, family) == families


def test_the_diagram_shows_statuses():
    arrows = re.findall(r"(\S+) --> (\w+)", PAGES[0].read_text())
    states = {state.replace("_", " ") for arrow in arrows for state in arrow} - {"[*]"}
    assert len(states) > 5 and states <= set(Status)


def test_the_table_of_records():
    assert documented(manual("contributing/protocol.md"), KINDS) == set(KINDS)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text())
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)$", target.read_text())
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings], path


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in PAGES[0].read_text()] == []


def test_the_source_names_only_pages_that_exist():
    sources = (path for ending in ("py", "jinja") for path in (ROOT / "pipeline").rglob(f"*.{ending}"))
    named = {page for path in sources for page in re.findall(r"docs/[a-z/-]+\.md", path.read_text("utf-8"))}
    assert named and [page for page in named if not (ROOT / page).exists()] == []
