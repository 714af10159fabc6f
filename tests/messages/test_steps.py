from inline_snapshot import snapshot

from pipeline.messages import steps
from pipeline.protocol import writes
from pipeline.protocol.steps import Done
from tests.messages.samples import HEAD, PARENT, read


def test_steps_messages():
    assert read(steps.describe(Done("Merged."))) == snapshot("Merged.")
    assert read(steps.describe(writes.Post(1, "### Triage\n\nA bug."))) == snapshot("Record: Triage")
    assert read(steps.describe(writes.AddLabels(1, ("in-work",)))) == snapshot("Label #1 `in-work`.")
    assert read(steps.describe(writes.RemoveLabels(1, ("in-work",)))) == snapshot("Remove `in-work` from #1.")
    assert read(steps.describe(writes.CloseIssue(1))) == snapshot("Close #1.")
    assert read(steps.describe(writes.OpenIssue("Name the unit", ""))) == snapshot("File the issue `Name the unit`.")
    assert read(steps.describe(writes.CreateBranch("fix/1", HEAD))) == snapshot("Create the branch `fix/1`.")
    assert read(steps.describe(writes.Push("acme/demo", "fix/1", PARENT, HEAD))) == snapshot(
        "Push `1234567` to `fix/1`."
    )
    assert read(steps.describe(writes.Push("acme/demo", "fix/1", HEAD, None))) == snapshot("Delete the branch `fix/1`.")
    assert read(steps.describe(writes.OpenPull("fix/1", "main", "Add one", ""))) == snapshot(
        "Open a pull request from `fix/1`."
    )
    assert read(steps.describe(writes.InlineReview(2, HEAD, "", ()))) == snapshot("Put the findings on their lines.")
    assert read(steps.describe(writes.Merge(2, HEAD, "squash"))) == snapshot("Merge `1234567`.")
    assert read(steps.describe(writes.Enqueue(2, HEAD))) == snapshot("Put `1234567` in the merge queue.")
    assert read(steps.describe(writes.Dequeue(2))) == snapshot("Leave the merge queue.")
    assert read(steps.describe(writes.Dispatch("deploy.yml", "main", ()))) == snapshot("Dispatch `deploy.yml`.")
    assert read(steps.describe(writes.Rerun(9, 1))) == snapshot("Run the failed jobs of run 9 again.")
    assert read(steps.describe(writes.Show(2))) == snapshot("Update the card and tidy the comments.")
