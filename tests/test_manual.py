"""The manual's links, commands and examples. The worked queries and the example table have tests of their own."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest

from pulsepath.cli import main
from pulsepath.config import Config

ROOT = Path(__file__).resolve().parents[1]
PAGES = {page: page.read_text() for page in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]}


def blocks(name, language):
    found = re.findall(rf"```{language}\n(.*?)```", PAGES[ROOT / "docs" / name], re.DOTALL)
    assert found
    return found


def test_every_link_leads_to_a_file_and_a_heading():
    links = [(page, link) for page, text in PAGES.items() for link in re.findall(r"\]\((?!http)([^)]+)\)", text)]
    assert links
    for page, link in links:
        file, _, anchor = link.partition("#")
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), f"{page.name}: {link}"
        if anchor:
            headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert anchor in anchors, f"{page.name}: {link}"


def test_the_first_ten_minutes_go_as_shown(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("raw").mkdir()
    Path("raw/clicks-2024-03-13.csv").write_text("User ID,Created At,Page Name\nann,2024-03-13 10:00:00,home\n")
    Path("raw/people.csv").write_text("id,country,is_staff\nann,BE,false\n")
    proposing, running = (block.splitlines() for block in blocks("your-data.md", "console"))

    assert main(shlex.split(proposing[0])[2:]) == 0
    assert capsys.readouterr().out.splitlines() == proposing[1:]
    Path("pulsepath.toml").write_text(blocks("your-data.md", "toml")[0])
    assert [main(shlex.split(command)[2:]) for command in running] == [0] * len(running)
    assert "kept" in capsys.readouterr().out


def test_the_reports_commands_write_their_pages(sunday, tmp_path, monkeypatch):
    project = sunday.copy(tmp_path / "app")
    monkeypatch.chdir(project.folder)
    for command in blocks("report.md", "sh")[0].splitlines():
        assert main(shlex.split(command, comments=True)[1:]) == 0
    assert Path("morning.html").exists()
    assert len({page.name for page in project.lake.glob("exports/users/*.html")} - {"today.html"}) == 1


@pytest.mark.parametrize("page", ["engagement.md", "navigation.md"])
def test_the_queries_run(sunday, page):
    for query in blocks(page, "sql"):
        assert sunday.cli("query", query) == 0


@pytest.mark.parametrize("page", ["alerts.md", "engagement.md", "scale.md", "your-data.md"])
def test_the_settings_are_valid(page):
    settings = [tomllib.loads(block) for block in blocks(page, "toml")]
    merged = {key: value for block in settings for key, value in block.items()}
    for block in settings:
        assert Config.model_validate(merged | block).model_fields_set >= block.keys()


@pytest.mark.parametrize(("page", "fitted"), [("forests.md", "forest"), ("navigation.md", "types")])
def test_the_python_examples_run(page, fitted):
    names = {}
    exec(blocks(page, "python")[0], names)
    assert any(name.endswith("_") for name in vars(names[fitted]))
