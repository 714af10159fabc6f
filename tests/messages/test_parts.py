from inline_snapshot import snapshot

from pipeline.messages import parts
from tests.messages.samples import ADA, HEAD, read


def test_parts_messages():
    assert read(parts.paragraphs("a", None, "b")) == snapshot("""\
a

b\
""")
    assert read(parts.problem("Why.", "Do.", detail="More.")) == snapshot("[maintainer, problem] Why.\nDo.\nMore.")
    assert read(parts.ending_silently(parts.problem("Why.", "Do."))) == snapshot("""\
[maintainer, problem] Why.
Do.\
""")
    assert read(parts.mentions(["ada", None, "acme/team", "bot[bot]"])) == snapshot("@ada @acme/team")
    assert read(parts.addressed(ADA, "Look.")) == snapshot("@ada Look.")
    assert read(parts.short(HEAD)) == snapshot("`1234567`")
    assert read(parts.counted(2, "review")) == snapshot("2 reviews")
    assert read(parts.listed(["a", "b", "c"], 2)) == snapshot("a, b and 1 more")
    assert read(parts.folded("More", "Text")) == snapshot("""\
<details><summary>More</summary>

Text

</details>\
""")


def test_tables():
    assert read(parts.table_row(["a | b", "two\nlines"])) == snapshot("| a \\| b | two lines |")
    assert read(parts.table(("What", "How many"), [("Merged", "2")])) == snapshot("""\
| What | How many |
|-|-|
| Merged | 2 |\
""")
