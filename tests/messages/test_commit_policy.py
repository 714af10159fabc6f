from inline_snapshot import snapshot

from pipeline.messages import commit_policy, pull
from tests.messages.samples import read


def test_signing():
    assert read(commit_policy.cannot_sign(by_rule=True)) == snapshot("""\
[maintainer, problem] A branch rule requires signed commits, and GitHub signs none for a personal token.
Change to an App with `pipeline init --auth app`. With a bypass of the rule, set `fix.sign: never`.\
""")
    assert read(commit_policy.cannot_sign(by_rule=False)) == snapshot("""\
[maintainer, problem] The settings ask for signed commits, and GitHub signs none for a personal token.
Change to an App with `pipeline init --auth app`. Or remove `fix.sign: always`.\
""")
    assert commit_policy.not_signed("Too large") == snapshot("""\
GitHub did not sign the commit, so it was not pushed. The patch is kept with the run, as `change.patch`.

```text
Too large
```\
""")


def test_rebasing():
    assert commit_policy.rebase_by_hand("main") == snapshot(
        "Rebase the branch onto `main` and force-push it. A merge commit on it would be refused."
    )
    assert read(commit_policy.needs_rebase(pull.conflict("main"), "main")) == snapshot("""\
[maintainer, problem] This conflicts with `main`.
Rebase the branch onto `main` and force-push it. A merge commit on it would be refused.\
""")
    assert read(
        commit_policy.lacks_the_bases_fix("main", "`pytest` fails on 1a2b3c4, without the change.")
    ) == snapshot("""\
[maintainer, problem] The set-up or the tests fail on this branch, for a reason that has since been fixed on `main`.
Rebase the branch onto `main` and force-push it. A merge commit on it would be refused.
```text
`pytest` fails on 1a2b3c4, without the change.
```\
""")
