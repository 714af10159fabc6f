"""What people do in a race. Each move takes a number and picks with it; GitHub refuses what they may not do."""

from tests.promises.past import record_in

PEOPLE = ("maintainer", "maintainer", "triager", "outsider")


def _choose(pick, *lists):
    """One entry of each list."""
    for each in lists:
        pick, index = divmod(pick, len(each))
        yield each[index]


def _numbers(world):
    """The newest item is the likeliest."""
    numbers = sorted(world.sim.state.threads, reverse=True)
    return [numbers[0], *numbers]


def on_a_pull(move):
    def act(world, pick):
        if pulls := world.sim.hub.pulls():
            thread, pull = pulls[-1 - pick // 1000 % len(pulls)]
            move(world, pick, thread.number, pull)

    act.__name__ = move.__name__
    return act


def _heads(world, number):
    return list(dict.fromkeys(change.head for change in world.sim.history if change.number == number))


def _owner(pull):
    return "outsider" if pull.head_repo.startswith("outsider/") else "maintainer"


@on_a_pull
def push(world, pick, number, pull):
    [name] = _choose(pick, ("more.txt", "rework.txt", "app.txt", "broken.txt"))
    if number not in world.sim.state.queue:
        files = {name: f"{len(world.sim.history)}\n"}
        world.sim.commit(pull.head_ref, files, by=_owner(pull), repo=pull.head_repo, age=pick // 4 % 2 * 9000)


@on_a_pull
def force_push(world, pick, number, pull):
    """To a new commit, or back to an earlier head, or away and back again."""
    sim, where = world.sim, {"by": _owner(pull), "repo": pull.head_repo}
    if number in sim.state.queue:
        return
    how, earlier = _choose(pick, ("away", "back", "both"), _heads(world, number))
    head = pull.head
    if how != "back":
        sim.commit(pull.head_ref, {"forced.txt": f"{len(sim.history)}\n"}, parent=pull.base, **where)
    if how != "away":
        sim.set_branch(pull.head_ref, earlier if how == "back" else head, **where)


@on_a_pull
def drop_branch(world, pick, number, pull):
    sim, where = world.sim, {"by": _owner(pull), "repo": pull.head_repo}
    sim.set_branch(pull.head_ref, None, **where)
    if pick % 3:
        sim.set_branch(pull.head_ref, pull.head, **where)
        sim.rest("maintainer", "PATCH", f"pulls/{number}", {"state": "open"})


@on_a_pull
def retarget(world, pick, number, pull):
    sim = world.sim
    if not sim.tip("other"):
        sim.set_branch("other", pull.base)
    for _ in range(1 + pick % 2):
        sim.rest("maintainer", "PATCH", f"pulls/{number}", {"base": "other" if pull.base_ref == "main" else "main"})


@on_a_pull
def ship(world, pick, number, pull):
    forms = ("deploy", f"{pull.head[:12]} deploy delete-branch", "label", "none", f"{_heads(world, number)[0]} deploy")
    form, by = _choose(pick, forms, PEOPLE)
    world.sim.advance(1)
    world.label(number, "ship", by=by) if form == "label" else world.say(number, f"/pipeline ship {form}", by)


@on_a_pull
def unship(world, pick, number, pull):
    world.unlabel(number, "ship", *_choose(pick, PEOPLE))


@on_a_pull
def command(world, pick, number, pull):
    words = ("review", "fix Name the unit.", "pass", f"pass {pull.head[:12]}", "retry", "dispute It needs none.")
    word, by = _choose(pick, words, PEOPLE)
    world.say(number, f"/pipeline {word}", by)


@on_a_pull
def merge(world, pick, number, pull):
    world.sim.rest(*_choose(pick, PEOPLE), "PUT", f"pulls/{number}/merge", {"merge_method": "squash"})


@on_a_pull
def fail_a_check(world, pick, number, pull):
    world.sim.add_check(pull.head, "lint", *_choose(pick, ("failure", "success")))


def move_base(world, pick):
    [name] = _choose(pick, ("base.txt", "base.txt", "app.txt"))
    world.sim.commit("main", {name: f"base {len(world.sim.history)}\n"})


def hold(world, pick):
    number, by, lifted_by = _choose(pick, _numbers(world), PEOPLE, (None, "maintainer", "triager"))
    if "hold" not in world.sim.hub.label_names(world.sim.state.threads[number]):
        world.label(number, "hold", by=by)
        by = lifted_by
    if by:
        world.unlabel(number, "hold", by)


def approve(world, pick):
    how, by = _choose(pick, ("label", "unlabel", "/pipeline fix", "/pipeline retry", "Mind the unit."), PEOPLE)
    if how in ("label", "unlabel"):
        getattr(world, how)(1, "approved", by=by)
    else:
        world.say(1, how, by)


def edit(world, pick):
    number, field, by = _choose(pick, _numbers(world), ("title", "body"), PEOPLE)
    thread = world.sim.state.threads[number]
    world.sim.rest(by, "PATCH", f"issues/{number}", {field: f"Now: {getattr(thread, field)}"})


def close(world, pick):
    number, reopen = _choose(pick, _numbers(world), (False, True))
    thread = world.sim.state.threads[number]
    for _ in range(1 + reopen):
        path = f"{'pulls' if thread.pull else 'issues'}/{number}"
        world.sim.rest("maintainer", "PATCH", path, {"state": "closed" if thread.is_open else "open"})


def tamper(world, pick):
    """Edits or deletes a recent comment, anyone's, and may then start a new chain."""
    number, back, deletes, restarts = _choose(pick, _numbers(world), range(4), (False, True), (False, True))
    thread = world.sim.state.threads[number]
    for comment in thread.entries("IssueComment")[::-1][back : back + 1]:
        change = ("DELETE", None) if deletes else ("PATCH", {"body": f"{comment.body}\n\nEdited."})
        world.sim.rest("maintainer", change[0], f"issues/comments/{comment.id}", change[1])
        if restarts:
            world.sim.advance(1)
            world.say(number, "/pipeline review" if thread.pull and thread.is_open else "/pipeline retry")


def forge(world, pick):
    """A stranger writes what a record would say next."""
    [number] = _choose(pick, _numbers(world))
    for comment in [c for c in world.sim.state.threads[number].entries("IssueComment") if record_in(c.body)][-1:]:
        body = comment.body.replace(f"previous={record_in(comment.body)[2] or 'none'}", f"previous={comment.id}")
        world.say(number, body.replace("REQUEST_CHANGES", "APPROVE"), "outsider")


MOVES = {
    move.__name__: move
    for move in (
        *(push, force_push, drop_branch, retarget, ship, unship, command, merge, fail_a_check),
        *(move_base, hold, approve, edit, close, tamper, forge),
    )
}
