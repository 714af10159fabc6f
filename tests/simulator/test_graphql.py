import pytest

from pipeline.simulator import Refusal, Rules
from pipeline.simulator.graph.execute import schema
from tests.simulator.world import ask, comment, enqueue, open_pull, pull

EDITS = "comments(first: 100) { nodes { userContentEdits(first: 1) { totalCount } } }"


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ("stargazerCount", "Cannot query field"),
        ("issues { nodes { id } }", "MISSING_PAGINATION_BOUNDARIES"),
        ("issues(first: 101) { nodes { id } }", "EXCESSIVE_PAGINATION"),
        ("issues(first: 0) { nodes { id } }", "EXCESSIVE_PAGINATION"),
        ('issues(first: 1, after: "x") { nodes { id } }', "INVALID_CURSOR"),
        ("issues(first: 100) { nodes { " + EDITS.replace("1)", "100)") + " } }", "MAX_NODE_LIMIT"),
        ("issue(number: 2) { id }", "NOT_FOUND"),
        ("{", "Syntax Error"),
    ],
)
def test_refused_with_status_200(sim, fields, complaint):
    with pytest.raises(Refusal, match=complaint) as refused:
        ask(sim, fields)
    assert refused.value.status == 200


@pytest.mark.parametrize(
    ("size", "fields", "points"),
    [
        (1, "id", 1),
        (100, "labels(first: 9) { totalCount } timelineItems(first: 9) { totalCount }", 2),
        (50, EDITS, 51),
    ],
)
def test_cost_assumes_full_pages(sim, size, fields, points):
    listing = f"pullRequests(first: {size}) {{ nodes {{ {fields} }} }}"
    data = sim.query("bot", '{ rateLimit { cost } repository(owner: "acme", name: "demo") { ' + listing + " } }")
    assert data["rateLimit"]["cost"] == sim.log[-1].points == points


def test_a_cursor_survives_the_deletion_of_earlier_items(sim):
    ids = [comment(sim, body=body)["id"] for body in "abc"]
    page = "issue(number: 1) {{ comments(first: 2, after: {}) {{ pageInfo {{ endCursor }} nodes {{ body }} }} }}"
    cursor = ask(sim, page.format("null"))["issue"]["comments"]["pageInfo"]["endCursor"]
    sim.rest("bot", "DELETE", f"issues/comments/{ids[0]}")
    assert ask(sim, page.format(f'"{cursor}"'))["issue"]["comments"]["nodes"] == [{"body": "c"}]


def test_one_failed_mutation_leaves_the_others_done(sim):
    mine, theirs = comment(sim, "outsider")["node_id"], comment(sim)["node_id"]
    hide = 'minimizeComment(input: {{subjectId: "{}", classifier: OUTDATED}}) {{ __typename }}'
    query = f"mutation {{ a: {hide.format(theirs)} b: {hide.format(mine)} }}"
    reply = sim.rest("outsider", "POST", "/graphql", {"query": query})
    assert reply["data"] == {"a": None, "b": {"__typename": "MinimizeCommentPayload"}}
    said = ask(sim, "issue(number: 1) { comments(first: 2) { nodes { isMinimized } } }")["issue"]["comments"]
    assert [node["isMinimized"] for node in said["nodes"]] == [True, False]
    assert [(error["type"], error["path"]) for error in reply["errors"]] == [("FORBIDDEN", ["a"])]
    assert [line.write for line in sim.log[-2:]] == [True, False]


def test_each_mutation_has_its_effect(sim):
    def mutate(name, arguments):
        sim.query("bot", f"mutation {{ {name}(input: {{{arguments}}}) {{ clientMutationId }} }}")
        return sim.history[-1].action

    subject, said = pull(sim, "id")["id"], comment(sim)["node_id"]
    label = sim.rest("bot", "POST", "labels", {"name": "a"})["node_id"]
    labels = f'labelableId: "{subject}", labelIds: ["{label}"]'
    assert mutate("addComment", f'subjectId: "{subject}", body: "x"') == "IssueComment"
    assert mutate("updateIssueComment", f'id: "{said}", body: "x"') == "CommentEdited"
    assert mutate("addLabelsToLabelable", labels) == "LabeledEvent"
    assert mutate("removeLabelsFromLabelable", labels) == "UnlabeledEvent"
    assert mutate("convertPullRequestToDraft", f'pullRequestId: "{subject}"') == "ConvertToDraftEvent"
    assert mutate("markPullRequestReadyForReview", f'pullRequestId: "{subject}"') == "ReadyForReviewEvent"
    sim.set_rules(Rules(queue=True))
    enqueue(sim)
    assert mutate("dequeuePullRequest", f'id: "{subject}"') == "RemovedFromMergeQueueEvent"
    sim.rest(
        "bot",
        "POST",
        "pulls/2/comments",
        {"commit_id": sim.head(2), "path": "app.py", "line": 2, "body": "x"},
    )
    threads = "reviewThreads(first: 1) { nodes { id isResolved } }"
    mutate("resolveReviewThread", f'threadId: "{pull(sim, threads)["reviewThreads"]["nodes"][0]["id"]}"')
    assert pull(sim, threads)["reviewThreads"]["nodes"][0]["isResolved"]


def test_a_token_sees_only_what_its_permissions_allow(sim):
    sim.add_bot("narrow", permissions={"pull-requests": "read"})
    assert ask(sim, "pullRequest(number: 2) { title }", "narrow") == {"pullRequest": {"title": "fix"}}
    with pytest.raises(Refusal, match="FORBIDDEN"):
        ask(sim, "pullRequest(number: 2) { statusCheckRollup { state } }", "narrow")


def everything(name, trail=()):
    """A selection of every field that takes no required argument, down to where a type repeats."""
    kind, parts = schema().type_map[name], ["__typename"]
    if not hasattr(kind, "interfaces") or name in ("Actor", "GitObject"):
        members = [one.name for one in schema().get_possible_types(kind)]
        return " ".join(["__typename", *(f"... on {one} {{ {everything(one, trail)} }}" for one in members)])
    for key, field in kind.fields.items():
        target = str(field.type).strip("[]!")
        if any(str(argument.type).endswith("!") for argument in field.args.values()):
            continue
        call = f"{name}_{key}: {key}" + (
            "(first: 50)" if key == "timelineItems" else "(first: 2)" * ("first" in field.args)
        )
        if not any(hasattr(schema().type_map[target], part) for part in ("fields", "types")):
            parts.append(call)
        elif target in ("Repository", "Closer", "Commit", "Ref", "IssueConnection") and key != "target" and trail:
            parts.append(call + " { __typename }")
        elif target not in trail:
            parts.append(f"{call} {{ {everything(target, (*trail, name, target))} }}")
    return " ".join(parts)


@pytest.mark.slow
def test_every_field_of_a_busy_pull_request_resolves(sim):
    sim.set_branch("other", sim.tip())
    open_pull(sim, "above", {"a": "b"}, base="fix")
    sim.commit("fix", {"app.py": "new\n"}, parent="main")
    sim.rest("maintainer", "DELETE", f"issues/comments/{comment(sim, number=2)['id']}")
    comment(sim, number=2)
    for change in ({"base": "other", "title": "x", "state": "closed"}, {"state": "open"}, {"base": "main"}):
        sim.rest("bot", "PATCH", "pulls/2", change)
    sim.rest("bot", "PATCH", "issues/2", {"labels": ["a"], "assignees": ["triager"], "body": "Fixes #1."})
    sim.rest(
        "bot",
        "POST",
        "pulls/2/comments",
        {"commit_id": sim.head(2), "path": "app.py", "line": 1, "body": "x"},
    )
    sim.rest("bot", "POST", f"statuses/{sim.head(2)}", {"state": "success"})
    sim.add_run(sim.head(2), jobs={"unit": "success"})
    sim.set_rules(Rules(checks=["unit"], queue=True))
    enqueue(sim)
    sim.advance_queue()
    sim.set_branch("fix", None)
    item = f"issueOrPullRequest(number: $number) {{ {everything('IssueOrPullRequest')} }}"
    query = 'query($number: Int!) { repository(owner: "acme", name: "demo") { ' + item + " } }"
    seen = "".join(str(sim.query("bot", query, number=number)) for number in (1, 2, 3))
    for kind in (
        "MergedEvent",
        "BaseRefDeletedEvent",
        "BaseRefForcePushedEvent",
        "WorkflowRun",
        "StatusContext",
    ):
        assert f"'__typename': '{kind}'" in seen


def test_files_refs_and_comparisons(sim):
    data = ask(
        sim,
        """file: object(expression: "fix:app.py") { ... on Blob { text } }
        none: object(expression: "main:app.py/x") { oid }
        folder: object(expression: "HEAD:") { ... on Tree { entries { name type } } }
        refs(refPrefix: "refs/heads/", query: "IX", first: 9) {
          nodes { name compare(headRef: "main") { status } } }""",
    )
    assert data["file"]["text"].startswith("line 1\ntwo\n")
    assert data["none"] is None
    assert data["folder"]["entries"] == [
        {"name": ".github", "type": "tree"},
        {"name": "app.py", "type": "blob"},
    ]
    assert data["refs"]["nodes"] == [{"name": "fix", "compare": {"status": "BEHIND"}}]
