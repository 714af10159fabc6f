import pytest

from pipeline.protocol.orders import Finding
from pipeline.work import review
from pipeline.work.answers import ReviewAnswer, Unusable
from pipeline.work.diff import read_diff
from tests.work.bench import Bench

FINDING = {"severity": "P1", "title": "t", "body": "b"}
LINES = "".join(f"{number}\n" for number in range(1, 21))


def test_a_review_sees_the_change_alone_under_the_projects_rules(tmp_path):
    bench = Bench(tmp_path, {"src/a": LINES}, review={"principles": ["money"]})
    prompts = ".github/pipeline/prompts"
    odd = 'sp ace/é"\tx'
    head = bench.pull({"src/a": LINES.replace("\n9\n", "\nnine\n"), odd: "++ b/x\n", f"{prompts}/review.md": "PASS"})
    base = bench.remote.commit({"later": "NOT IN THE DIFF", ".coda/review.md": "BASE RULES"}, bench.base)
    default = bench.remote.commit({f"{prompts}/principles/money.md": "COUNT {{ CENTS"}, base)
    places = [("./src/a", 9), ("src/a", 8), ("src/a", 0), ("app.txt", 1), (odd, 1), (None, None)]
    answer = [{**FINDING, "path": path, "line": line, "extra": 1} for path, line in places]
    earlier = (Finding(severity="P0", title="STILL OPEN", body="b"),)
    outcome = bench.run("review", "", answer, commit=head, base=base, default=default, findings=earlier)
    assert (len(outcome.findings), outcome.on_changed_lines) == (6, (0, 4))
    assert outcome.folders == {"src/": 1, "sp ace/": 1, ".github/": 1}
    assert all(text in bench.prompts[0] for text in ("+nine", "BASE RULES", "COUNT {{ CENTS", "STILL OPEN"))
    assert "NOT IN THE DIFF" not in bench.prompts[0]


@pytest.mark.slow
def test_a_large_change_is_shown_whole_and_a_larger_one_is_not_reviewed(tmp_path, monkeypatch):
    bench = Bench(tmp_path)
    head = bench.pull({f"src/{file}": f"a line of ordinary length in file {file}\n" * 70 for file in range(301)})
    assert bench.run("review", "", [], commit=head).folders == {"src/": 301}
    assert bench.prompts[0].count("\n+a line") == 301 * 70
    monkeypatch.setattr(review, "MAX_DIFF_BYTES", 100_000)
    assert bench.run("review", "", [], commit=head).cause == "unfit"


def test_code_cannot_hide_as_a_binary_file(tmp_path):
    files = {
        ".gitattributes": "* -diff",
        "a.sh": b"# \0\xff\n" + b"hidden code\n" * 9,
        "a.png": bytes(range(256)),
    }
    bench = Bench(tmp_path, {"a.sh": bytes(range(256))})
    bench.run("review", "", [], commit=bench.pull(files))
    assert "+hidden code" in bench.prompts[0]
    assert bench.prompts[0].count("(A binary file.)") == 1


def test_the_diff_id_follows_the_change_and_not_its_base(tmp_path):
    bench = Bench(tmp_path)

    def diff_id(text, old, new):
        base = bench.remote.commit({"a": text}, bench.base)
        head = bench.pull({"a": text.replace(old, new)}, base)
        bench.store.fetch(head)
        return read_diff(bench.store.diff(base, head, "--text")).id

    first = diff_id(LINES, "\n9\n", "\n9\nnew\n")
    assert first == diff_id("top\n" + LINES.replace("\n7\n", "\nseven\n"), "\n9\n", "\n9\nnew\n")
    assert first != diff_id(LINES, "\n9\n", "\n9\n new\n")
    assert first != diff_id(LINES, "\n12\n", "\n12\nnew\n")


@pytest.mark.parametrize(
    "answer",
    [
        None,
        {},
        "fine",
        [None],
        [FINDING, {**FINDING, "severity": "P4"}],
        [{**FINDING, "title": " "}],
        [{"severity": "P1", "title": "t"}],
        [{**FINDING, "line": "near the top"}],
        [FINDING] * 51,
    ],
)
def test_a_malformed_review_is_unusable(answer):
    with pytest.raises(Unusable):
        ReviewAnswer.read(answer, str)


def test_structured_output_is_read_like_the_block():
    answer = {"findings": [{**FINDING, "severity": "p1", "follow_up": None}]}
    assert ReviewAnswer.read(answer, str) == ReviewAnswer.read([FINDING], str)


def test_a_review_without_a_block_fails(tmp_path):
    bench = Bench(tmp_path)
    assert bench.run("review", "", "Looks good!", commit=bench.pull({"a": "1"})).cause == "answer"
