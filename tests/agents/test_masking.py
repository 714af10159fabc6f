import shutil

import pytest

from pipeline.agents.masking import masked
from tests.sandbox.fixtures import write

MASKED = [
    ".claude/settings.json",
    ".claude/CLAUDE.md",
    ".mcp.json",
    ".env",
    "AGENTS.md",
    "src/deep/GEMINI.md",
]
LEFT = ["README.md", "docs/agents.md", "src/.env", ".git/AGENTS.md"]


def contents(folder):
    return {
        str(path.relative_to(folder)): path.readlink() if path.is_symlink() else (path.read_text(), path.stat().st_mode)
        for path in folder.rglob("*")
        if path.is_symlink() or path.is_file()
    }


@pytest.fixture
def checkout(tmp_path):
    for name in MASKED + LEFT:
        write(tmp_path / "checkout" / name, name, 0o755)
    (tmp_path / "checkout/CLAUDE.md").symlink_to("README.md")
    (tmp_path / "checkout/.gemini").symlink_to("docs")
    return tmp_path / "checkout"


def test_configuration_is_gone_for_the_run_and_back_even_after_a_failure(checkout):
    before = contents(checkout)
    with pytest.raises(KeyboardInterrupt), masked(checkout):
        assert set(contents(checkout)) == set(LEFT)
        raise KeyboardInterrupt
    assert contents(checkout) == before


def test_what_the_agent_puts_in_a_masked_place_gives_way(checkout, tmp_path):
    before, outside = contents(checkout), write(tmp_path / "outside/file", "mine")
    with masked(checkout):
        write(checkout / ".claude/settings.local.json", "hooks")
        write(checkout / ".mcp.json/now-a-folder", "")
        (checkout / "AGENTS.md").symlink_to(outside)
        (checkout / ".env").symlink_to(outside.parent)
    assert contents(checkout) == before
    assert list(outside.parent.iterdir()) == [outside] and outside.read_text() == "mine"


@pytest.mark.parametrize("linked", [False, True])
def test_a_removed_folder_stays_removed_and_a_link_leads_nothing_outside(checkout, tmp_path, linked):
    outside = write(tmp_path / "outside/deep/GEMINI.md", "mine")
    with masked(checkout):
        shutil.rmtree(checkout / "src")
        if linked:
            (checkout / "src").symlink_to(tmp_path / "outside")
    assert outside.read_text() == "mine"
    assert (checkout / "src").exists() == linked


def test_a_virtual_environment_named_env_stays(tmp_path):
    python = write(tmp_path / ".env/bin/python", "")
    with masked(tmp_path):
        assert python.exists()
