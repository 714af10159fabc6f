"""Backports and repairs of bots' pull requests, which come of another pull request. Each rule gives what is lacking."""

import re

from tests.promises import stops
from tests.promises.carrying import differing, files_of


def _opened_by_us(item):
    return item.pull and any(item.past.by_identity(change) for _, change in item.all("Opened"))


def backported(item):
    """The pull request that this is our backport of, and the branch that it was opened into. Or None."""
    named = _opened_by_us(item) and re.fullmatch(r"backport/(\d+)-\d+/(.+)", item.pull.head_ref)
    return (item.past.item(int(named[1])), named[2]) if named else None


def repaired(item):
    """The bot's pull request that this is our repair of, and the start of the commit that it repairs. Or None."""
    named = _opened_by_us(item) and re.match(r"repair/(\d+)-(\w+)", item.pull.head_ref)
    return (item.past.item(int(named[1])), named[2]) if named else None


def was_asked_for(source, target):
    return any(
        target.lower() == word.rstrip(".") for each in stops.ever_typed(source, "backport") for word in each.rest
    )


def may_merge_into(item):
    """The branches that the pipeline may merge this into."""
    source, target = backported(item) or (None, None)
    return [item.past.sim.state.default_branch, *([target] if source and was_asked_for(source, target) else [])]


def outlived_its_source(item):
    """Whether the bot's pull request has ended or moved, and no maintainer has reopened our repair."""
    if not repaired(item) or item.all("ReopenedEvent"):
        return False
    source, head = repaired(item)
    return not source.is_open or not source.changes[-1][1].head.startswith(head)


def _was_undone_and_asked_for_again(earlier, source, new, target):
    """Whether the branch lacks files as that backport merged them, and the new one's command came after that merge."""
    past, git = earlier.past, earlier.past.git

    def files(commit):
        return files_of(git, git.commit(commit).tree)

    for position, merge in earlier.all("MergedEvent"):
        later = stops.ever_typed(source, "backport", after=position)
        merged = files(merge.data["commit"])
        is_lost = set(differing(files(merge.data["base"]), merged)) & set(differing(merged, files(past.tip(target))))
        return bool(is_lost) and any(f"-{each.id}/" in new.pull.head_ref for each in later)
    return False


def opening_lacks(past, number, whole_past):
    """Why this pull request, which only `whole_past` shows, should not have been opened at that moment."""
    new = whole_past.item(number)
    others = [each for each in past.items() if each.number != number and (each.is_open or each.all("MergedEvent"))]
    if found := backported(new):
        source, target = past.item(found[0].number), found[1]
        if not source.all("MergedEvent") or not was_asked_for(source, target):
            return 3, "no maintainer had asked for that backport of a merged pull request"
        twins = [
            each for each in others if (its := backported(each)) and (its[0].number, its[1]) == (source.number, target)
        ]
        twins = [each for each in twins if not _was_undone_and_asked_for_again(each, source, new, target)]
    elif found := repaired(new):
        source = past.item(found[0].number)
        if past.setting("fix", "rework") != "all" and not stops.ever_typed(source, "fix"):
            return 3, "no maintainer had asked for that repair"
        twins = [
            each for each in others if (its := repaired(each)) and (its[0].number, its[1]) == (source.number, found[1])
        ]
    else:
        return None
    if source.held:
        return 3, f"#{source.number} was on hold"
    # Someone may have reopened an earlier one since the work began.
    twins = [each for each in twins if not each.all("ReopenedEvent")]
    return (2, f"#{twins[0].number} was the same") if twins else stops.stopped(source)


def doubt_about_cherry_pick(item, record):
    """Why a verdict may not pass its head as git's own cherry-pick, or None."""
    past, git, head = item.past, item.past.git, record.data["head"]
    source, target = backported(item) or (None, None)
    if not source or source.number != record.data["backport_of"] or not was_asked_for(source, target):
        return "no maintainer had asked for that backport"
    [(_, merge)], parents = source.all("MergedEvent"), git.parents(head)
    if len(parents) != 1 or not any(parents[0] in git.ancestors(tip) for tip in past.tips(target)):
        return "its backport was not one commit on its branch"
    onto = git.commit(parents[0])
    stand_in = git.write_commit(onto.tree, [merge.data["base"]], onto.author, onto.author, "-")
    picked = git.merged_tree(stand_in, merge.data["commit"])
    if not picked or differing(files_of(git, picked), files_of(git, git.commit(head).tree)):
        return "it was not git's own cherry-pick"
    return None


def pushed_to_a_bot(past, branch):
    """Whether the branch is that of another bot's pull request."""
    pulls = (each for each in past.items() if each.pull and each.pull.head_ref == branch)
    authors = (change for each in pulls for _, change in each.all("Opened"))
    return any((change.actor or "").endswith("[bot]") and not past.by_identity(change) for change in authors)


def taken_over(item):
    """Why no agent may push to our pull request: a person has, and no `fix` or `ship` has followed. Or None."""
    past = item.past
    if not (item.issue or backported(item) or repaired(item)):
        return None
    moves = [(p, c) for p, c in item.all("HeadMoved") if not past.by_identity(c)]
    for position, move in moves[-1:]:
        # A person who only puts one of our commits back has added nothing.
        is_ours = any(
            each.kind == "prepared" and each.data["commit"] == move.head for i in past.items() for each in i.ever
        )
        first = next(p for p, c in item.all("HeadMoved", "Opened") if c.head == move.head)
        # A `fix` that was typed just before the push is bound to the head that the pipeline then finds.
        is_bound = any(
            each.kind == "heard" and each.data["name"] == "fix" and each.position > first for each in item.ever
        )
        if position >= first and not (is_ours or is_bound or stops.go_aheads(item, "fix", "ship", after=first)):
            return 3, "a person had taken it over"
    return None
