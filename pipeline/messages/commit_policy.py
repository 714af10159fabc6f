"""Messages for when the repository's rules for commits block a push."""

from dataclasses import replace

from pipeline.messages.escape import code, log_block
from pipeline.messages.parts import paragraphs, problem
from pipeline.protocol.steps import Wait


def cannot_sign(by_rule: bool) -> Wait:
    asker = "A branch rule requires" if by_rule else "The settings ask for"
    way_out = "With a bypass of the rule, set `fix.sign: never`." if by_rule else "Or remove `fix.sign: always`."
    why = f"{asker} signed commits, and GitHub signs none for a personal token."
    return problem(why, f"Change to an App with `pipeline init --auth app`. {way_out}")


def not_signed(reason: str) -> str:
    kept = "GitHub did not sign the commit, so it was not pushed. The patch is kept with the run, as `change.patch`."
    return paragraphs(kept, log_block(reason))


def rebase_by_hand(base: str) -> str:
    return f"Rebase the branch onto {code(base)} and force-push it. A merge commit on it would be refused."


def needs_rebase(stop: Wait, base: str) -> Wait:
    return replace(stop, todo=rebase_by_hand(base), command=None)


def lacks_the_bases_fix(base: str, why: str) -> Wait:
    stopped = f"The set-up or the tests fail on this branch, for a reason that has since been fixed on {code(base)}."
    return problem(stopped, rebase_by_hand(base), detail=log_block(why, 1500))
