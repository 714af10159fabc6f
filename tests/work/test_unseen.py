"""The files that a reviewer is not shown."""

import pytest

from tests.work.bench import Bench

LOCK = "".join(f"package {number}\n" for number in range(250_000))
POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'a' * 64}\nsize 9\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "settings"),
    [
        ({}, {"skip-paths": ["*.LOCK"]}),
        ({".gitattributes": "*.lock linguist-generated"}, {}),
        ({"web/.gitattributes": "/a.lock linguist-generated=true\r\n"}, {}),
    ],
)
def test_a_huge_generated_file_is_named_and_the_rest_is_reviewed(tmp_path, files, settings):
    bench = Bench(tmp_path, files, review=settings)
    outcome = bench.run("review", "", [], commit=bench.pull({"web/a.lock": LOCK, "app.txt": "fixed\n"}))
    assert outcome.unseen == ("web/a.lock",)
    assert ["+fixed" in bench.prompts[0], "web/a.lock" in bench.prompts[0], "package 1" in bench.prompts[0]] == [
        1,
        1,
        0,
    ]


@pytest.mark.slow
def test_without_that_the_stop_names_the_setting(tmp_path):
    bench = Bench(tmp_path)
    assert "`review.skip-paths`" in bench.run("review", "", [], commit=bench.pull({"a.lock": LOCK})).why


def test_a_pull_request_cannot_hide_its_own_files(tmp_path):
    marks = "gen linguist-generated\n*.gen linguist-generated\nshown.gen -linguist-generated"
    bench = Bench(tmp_path, {".gitattributes": marks, "gen": "x", "a.gen": "MOVED OUT\n"})
    files = {".gitattributes": "* linguist-generated", "evil.py": "EVIL\n", "shown.gen": "UNMARKED\n"}
    head = bench.pull({**files, "a.gen": None, "a.py": "MOVED OUT\n"})
    outcome = bench.run("review", "", [], commit=head)
    assert all(f"+{text}" in bench.prompts[0] for text in ("EVIL", "UNMARKED", "MOVED OUT"))
    assert outcome.unseen == ("a.gen",)


def test_whatever_the_diff_cannot_show_is_named(tmp_path):
    bench = Bench(tmp_path, {"old.ps1": "Get-Date\n".encode("utf-16"), "gone.png": bytes(range(256))})
    files = {"old.ps1": "Remove-Item\n".encode("utf-16"), "é a.png": bytes(range(255, -1, -1)), "gone.png": None}
    head = bench.pull({**files, "big.bin": POINTER, "lib": ("160000", "1" * 40), "app.txt": "fixed\n"})
    assert bench.run("review", "", [], commit=head).unseen == ("big.bin", "lib", "old.ps1", "é a.png")


@pytest.mark.slow
def test_a_change_to_a_skipped_file_alone_is_another_change(tmp_path):
    bench = Bench(tmp_path, review={"skip-paths": ["lock"]})
    first = bench.pull({"lock": "ONE\n", "a": "1\n"})
    before = bench.run("review", "", [], commit=first)
    after = bench.run("review", "", [], commit=bench.pull({"lock": "TWO\n"}, first), last_reviewed=first)
    assert before.diff_id != after.diff_id
    assert "TWO" not in bench.prompts[1]
