# ruff: noqa: E501
from inline_snapshot import snapshot

from pipeline.messages import commands
from pipeline.protocol.status import Unpushable
from pipeline.protocol.steps import Done
from tests.messages.samples import HEAD, read


def test_commands_messages():
    assert read(commands.HINT) == snapshot(
        "Plain replies are not read as a decision. Type `/pipeline fix` with an option's number or your answer."
    )
    assert read(commands.MANUAL) == snapshot(
        "This issue is labelled `manual`, so no agent works on it. Remove the label, then type the command again."
    )
    assert read(commands.NOT_FOLLOWED) == snapshot(
        "The pipeline does not follow this pull request. Type `/pipeline follow` first."
    )
    assert read(commands.NOTHING_TO_RELEASE) == snapshot("No release is waiting here, so this changes nothing.")
    assert read(commands.NOTES_NEEDED) == snapshot(
        "The notes are missing. Type `/pipeline notes <text>`; the text may go on over several lines."
    )
    assert read(commands.REASON_NEEDED) == snapshot("The reason is missing. Type `/pipeline dispute <why>`.")
    assert read(commands.PASSED_ALREADY) == snapshot(
        "This commit has passed its review already. Type `/pipeline ship` to approve it."
    )
    assert read(commands.NOTHING_TO_DISPUTE) == snapshot(
        "No blocking finding on this commit is waiting for an answer, so there is nothing to dispute."
    )
    assert read(commands.DISPUTED_ALREADY) == snapshot(
        "This commit was disputed once already. Type `/pipeline pass` or `/pipeline fix` to settle it."
    )
    assert read(commands.refusal("ada", "No.")) == snapshot("@ada No.")
    assert read(commands.unknown("fxi", ("fix", "plan", "retry"), "an issue")) == snapshot(
        "`/\u200bpipeline fxi` is not a command on an issue. Did you mean `/pipeline fix`? The commands here: `fix`, `plan`, `retry`."
    )
    assert read(commands.unknown_option("depoly", ("deploy", "notify"))) == snapshot(
        "Nothing is approved: `depoly` does not fit in `/pipeline ship`. Did you mean `deploy`? It takes a commit, and either `none` or any of `deploy`, `notify`."
    )
    assert read(commands.closed("issue")) == snapshot("This issue is no longer open, so the command does nothing.")
    assert read(commands.has_pull(2)) == snapshot(
        "The work is in #2 now. Type the command there, or close it to start afresh."
    )
    assert read(commands.bad_plan_path("docs/plans")) == snapshot(
        "A plan is a Markdown file in `docs/plans`. Type `/pipeline plan`, or `/pipeline plan NAME.md`."
    )
    assert read(commands.nothing_to_retry(Done("Merged."))) == snapshot("There is no failed step to repeat. Merged.")
    assert read(commands.no_such_head("0000000", HEAD)) == snapshot(
        "`0000000` does not name this pull request's head, which is `1234567`."
    )
    assert read(commands.overtaken("pass")) == snapshot(
        "The branch or its base changed after this `/pipeline pass`. Type it again if it still holds."
    )
    assert read(commands.nothing_to_pass(HEAD)) == snapshot(
        "No review blocks this commit. To let it through without one, type `/pipeline pass 123456789012`."
    )
    assert read(commands.cannot_push(Unpushable.ANOTHER_BOTS)) == snapshot(
        "This branch belongs to another bot, and the pipeline never pushes to those."
    )
    assert read(commands.cannot_push(Unpushable.GONE)) == snapshot("This pull request's branch no longer exists.")
    assert read(commands.cannot_push(Unpushable.FORK_WITHOUT_EDITS)) == snapshot(
        "This fork does not allow edits by maintainers. Its author can allow them, or make the change."
    )
    assert read(commands.cannot_push(Unpushable.NO_SIDE_BRANCH)) == snapshot(
        "The pipeline only pushes to a side branch that targets the default branch."
    )
    assert read(commands.MISPLACED) == snapshot(
        "In an e-mail only the first line can be a command, so a later line was not carried out. If you meant it, put it first."
    )
    assert read(commands.NOTHING_TO_CLOSE) == snapshot(
        "This is merged and nothing is left to follow, so there is nothing to give up."
    )
    assert read(commands.WITHDRAWN) == snapshot("A maintainer took the approval back.")
