from inline_snapshot import snapshot

from pipeline.messages import commit_policy, pull


def test_signing():
    assert (commit_policy.cannot_sign(True).why, commit_policy.cannot_sign(True).todo) == snapshot(
        (
            "A branch rule requires signed commits, and GitHub signs none for a personal token. No agent was started.",
            "Change to an App with `pipeline init --auth app --identity NAME`. If this account may bypass the rule, set `fix.sign: never`.",
        )
    )
    assert (commit_policy.cannot_sign(False).why, commit_policy.cannot_sign(False).todo) == snapshot(
        (
            "`fix.sign: always` asks for signed commits, and GitHub signs none for a personal token. No agent was started.",
            "Change to an App with `pipeline init --auth app --identity NAME`. Or remove that setting.",
        )
    )
    assert commit_policy.not_signed("Too large") == snapshot("""\
GitHub did not sign the commit, so it was not pushed. The patch is kept with the run, as `change.patch`.

```text
Too large
```\
""")


def test_rebasing():
    assert commit_policy.rebase_by_hand("main") == snapshot(
        "Rebase the branch onto `main` and force-push it; the new commit needs its own approval. Pull requests are merged by rebase here, and GitHub would refuse that after a merge commit of ours."
    )
    assert commit_policy.needs_rebase(pull.conflict("main"), "main").why == snapshot("This conflicts with `main`.")
