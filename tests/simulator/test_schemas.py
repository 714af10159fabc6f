"""The simulator against the schemas that GitHub publishes."""

import graphql
import jwt
import pytest
from github.PublicKey import encrypt

from pipeline.simulator import Rules, apps, artifacts
from pipeline.simulator.graph.execute import schema
from pipeline.simulator.nodeids import node_id
from pipeline.simulator.rest.router import ROUTES, match
from tests import schemas
from tests.simulator.world import comment, dispatch, open_pull

pytestmark = pytest.mark.slow


def signatures(graph):
    """Every type, field, argument, member and value of a schema, each as a line of text."""
    for name, kind in graph.type_map.items():
        if name.startswith("__"):
            continue
        yield f"{name} is a {type(kind).__name__}"
        for relation in ("interfaces", "types", "values"):
            yield from (f"{name} has among its {relation} {item}" for item in getattr(kind, relation, ()))
        for field_name, field in getattr(kind, "fields", {}).items():
            yield f"{name}.{field_name}: {field.type}"
            yield from (f"{name}.{field_name}({key}: {one.type})" for key, one in getattr(field, "args", {}).items())


def test_our_graphql_schema_is_a_subset_of_githubs():
    assert sorted(set(signatures(schema())) - set(signatures(schemas.github_graphql()))) == []


def test_what_github_requires_we_require():
    missing = []
    for name, kind in schema().type_map.items():
        theirs = schemas.github_graphql().type_map[name]
        if graphql.is_input_object_type(kind):
            missing += [
                key
                for key, one in theirs.fields.items()
                if graphql.is_required_input_field(one) and key not in kind.fields
            ]
        elif graphql.is_object_type(kind):
            for key, field in kind.fields.items():
                required = (arg for arg, one in theirs.fields[key].args.items() if graphql.is_required_argument(one))
                missing += [f"{name}.{key}({arg})" for arg in required if arg not in field.args]
    assert missing == []


def use_conversation(sim, call):
    note = comment(sim)["id"]
    call("POST issues", title="More", labels=["bug"], assignees=["triager"])
    call("PATCH issues/1", title="Renamed", state="closed")
    call("PATCH issues/1", state="open")
    call("POST issues/1/assignees", assignees=["maintainer"])
    call("PUT issues/1/lock", lock_reason="spam")
    call("DELETE issues/1/lock")
    call("POST labels", name="hold", color="ff0000")
    call("PATCH labels/hold", description="Wait")
    call("POST issues/1/labels", labels=["hold"])
    call("PUT issues/1/labels", labels=["hold", "bug"])
    call(f"PATCH issues/comments/{note}", body="Edited")
    paths = f"""issues issues/1/comments issues/comments issues/comments/{note} issues/1/labels
        labels labels/hold"""
    for path in paths.split():
        call(f"GET {path}")
    for path in f"issues/1/labels/bug issues/1/labels labels/hold issues/comments/{note}".split():
        call(f"DELETE {path}")
    for path in ("issues/1", "issues/1/events", "issues/1/timeline"):
        call(f"GET {path}")


def use_actions(sim, call):
    head, deploy = sim.head(2), dispatch(sim, sha="abc")
    failed, held = sim.add_run(head, conclusion="failure", log="boom"), sim.add_run(head, held=True)
    job = call(f"GET actions/runs/{failed}/jobs")["jobs"][0]["id"]
    call("POST actions/workflows/deploy.yml/dispatches", ref="main", inputs={"sha": "abc"})
    call(f"POST statuses/{head}", state="success", context="ours")
    check = call("POST check-runs", "bot", name="extra", head_sha=head)["id"]
    call(f"PATCH check-runs/{check}", "bot", conclusion="success", output={"title": "Fine", "summary": "All"})
    for path in (f"{failed}/rerun-failed-jobs", f"{held}/approve", f"{deploy}/cancel", f"{deploy}/rerun"):
        call(f"POST actions/runs/{path}")
    call("PUT actions/workflows/ci.yml/disable")
    call("PUT actions/workflows/ci.yml/enable")
    sim.state.secrets, sim.state.variables = ["KEY"], {"NAME": "value"}
    call("PUT actions/permissions/workflow", can_approve_pull_request_reviews=True)
    paths = f"""workflows workflows/ci.yml workflows/ci.yml/runs runs runs/{failed} runs/{failed}/attempts/1
        runs/{failed}/attempts/2/jobs jobs/{job} jobs/{job}/logs secrets variables
        organization-secrets organization-variables permissions/workflow"""
    for path in paths.split():
        call(f"GET actions/{path}")
    for path in ("status", "statuses", "check-runs", "pulls"):
        call(f"GET commits/{head}/{path}")
    call(f"GET check-runs/{check}")
    artifacts.upload(sim.hub, failed, "result", {"result.json": b"{}"})
    [artifact] = call(f"GET actions/runs/{failed}/artifacts")["artifacts"]
    call(f"GET actions/artifacts/{artifact['id']}/zip")


def use_git(sim, call):
    base = sim.tip()
    call("POST git/refs", ref="refs/heads/a/b", sha=base)
    blob = call("PUT contents/docs/new.md", message="Add", content="aGk=", branch="a/b")["content"]["sha"]
    paths = f"""commits commits/a/b git/commits/{base} compare/main...a/b contents/.github contents/app.py
        git/ref/heads/a/b git/matching-refs/heads/a"""
    for path in paths.split():
        call(f"GET {path}")
    call("DELETE contents/docs/new.md", message="Remove", sha=blob, branch="a/b")
    call("PATCH git/refs/heads/a/b", sha=base, force=True)
    call("DELETE git/refs/heads/a/b")
    link = {"path": "docs/link", "mode": "120000", "type": "blob", "sha": call("POST git/blobs", content="a")["sha"]}
    tree = call("POST git/trees", tree=[link])["sha"]
    for token in ("bot", "maintainer"):
        call("POST git/commits", token, message="Link", tree=tree, parents=[base])


def use_pulls(sim, call):
    open_pull(sim, "theirs", {"theirs": "x"}, by="outsider", repo=sim.fork())
    sim.commit("main", {"other": "x"})
    inline = {"path": "app.py", "line": 2, "body": "Why?"}
    call("PATCH pulls/2", title="Better")
    call("POST pulls/2/requested_reviewers", reviewers=["triager"])
    review = call("POST pulls/2/reviews", event="APPROVE", comments=[inline])["id"]
    call(f"PUT pulls/2/reviews/{review}/dismissals", message="Out of date")
    call(f"PUT pulls/2/reviews/{review}", body="Fine")
    first = call("POST pulls/2/comments", commit_id=sim.head(2), **inline)["id"]
    answer = call(f"POST pulls/2/comments/{first}/replies", body="Because.")["id"]
    call(f"PATCH pulls/comments/{answer}", body="So.")
    call(f"GET pulls/comments/{answer}")
    call(f"GET pulls/2/reviews/{review}")
    for place, key in (("pulls", first), ("issues", call("POST issues/2/comments", body="Hm")["id"])):
        node = node_id("IssueComment" if place == "issues" else "PullRequestReviewComment", key)
        sim.query("bot", f'mutation {{ addReaction(input: {{subjectId: "{node}", content: EYES}}) {{ __typename }} }}')
        assert [each["content"] for each in call(f"GET {place}/comments/{key}/reactions")] == ["eyes"]
    assert call("GET pulls/2/comments")[-1]["in_reply_to_id"] == first
    call(f"DELETE pulls/comments/{answer}")
    call("PUT pulls/2/update-branch")
    for path in ("", "/2", "/2/files", "/2/commits", "/2/reviews", "/2/comments"):
        call(f"GET pulls{path}")
    call("PUT pulls/2/merge", sha=sim.head(2), merge_method="squash")
    call("DELETE git/refs/heads/fix")
    for path in ("pulls/2/merge", "pulls/2", "issues/2", "issues/2/timeline"):
        call(f"GET {path}")


def use_repository(sim, call):
    sim.set_rules(Rules(checks=["unit"], reviews=1, queue=True, signatures=True))
    call("GET rules/branches/main")
    sim.set_rules(Rules(checks=["unit"], classic=True))
    paths = """/user /users/triager /rate_limit /repos/acme/demo collaborators collaborators/triager
        collaborators/triager/permission branches branches/main branches/main/protection"""
    for path in paths.split():
        call(f"GET {path}")
    sim.state.actions_policy["allowed_actions"] = "selected"
    sim.add_repository("acme/actions", {"action.yml": ""}, access="organization")
    for path in ("demo/actions/permissions", "demo/actions/permissions/selected-actions"):
        call(f"GET /repos/acme/{path}")
    call("GET /repos/acme/actions/actions/permissions/access")


def use_rules(sim, call):
    sim.set_branch("next", sim.tip())
    checks = {"required_status_checks": [{"context": "unit"}], "strict_required_status_checks_policy": True}
    branches = {"ref_name": {"include": ["refs/heads/next"], "exclude": []}}
    rules = [{"type": "required_status_checks", "parameters": checks}]
    ruleset = call("POST rulesets", name="Checks", enforcement="active", conditions=branches, rules=rules)["id"]
    call("GET rulesets")
    call(f"DELETE rulesets/{ruleset}")
    unset = dict.fromkeys(("enforce_admins", "required_pull_request_reviews", "restrictions"))
    call("PUT branches/next/protection", required_status_checks={"strict": False, "contexts": ["unit"]}, **unset)
    call("DELETE branches/next/protection")


def use_set_up(sim, call):
    app = apps.register(sim.hub, "acme", "Acme Bot", {"url": "https://example.com"})
    pem = call(f"POST /app-manifests/{app.code}/conversions", None)["pem"]
    apps.install(sim.hub, app)
    call("GET installation", jwt.encode({"iss": app.client_id, "iat": sim.now, "exp": sim.now + 60}, pem, "RS256"))
    key = call("GET actions/secrets/public-key")
    call("PUT actions/secrets/NEW", key_id=key["key_id"], encrypted_value=encrypt(key["key"], "value"))
    call("POST actions/variables", name="NEW", value="1")
    call("PATCH actions/variables/NEW", value="2")
    call("DELETE actions/variables/NEW")


def test_every_route_has_an_example_that_githubs_description_accepts(sim):
    def call(line, token="maintainer", /, **body):
        reply = sim.request(token, *line.split(), body or None)
        assert reply.status < 400, (line, reply.json)
        return reply.json

    for use in (use_conversation, use_actions, use_git, use_pulls, use_repository, use_rules, use_set_up):
        use(sim, call)
    # The description has an installation's account be a user and an enterprise at once, which none is.
    assert [each for each in schemas.log_problems(sim.log) if "installation -> 200: $.account:" not in each] == []
    used = {match(line.method, line.path)[0] for line in sim.log if line.path != "/graphql"}
    assert [(one.method, one.path) for one in ROUTES if one not in used and "/_sim/" not in one.path] == []


@pytest.mark.parametrize(
    ("check", "arguments", "complaint"),
    [
        (schemas.query_problems, ["{ viewer { nickname } }"], "nickname"),
        (schemas.query_problems, ["{ viewer { issues { nodes { id } } } }"], "first"),
        (schemas.query_problems, ["{ viewer { issues(last: 101) { nodes { id } } } }"], "1..100"),
        (schemas.query_problems, ["query($id: ID!) { node(id: $id) { id } }", {}], "$id"),
        (schemas.request_problems, ["GET", "/repos/a/b/nothing"], "no such route"),
        (schemas.request_problems, ["GET", "/repos/a/b/issues?status=open"], "unknown query parameter"),
        (schemas.request_problems, ["GET", "/repos/a/b/issues?state=merged"], "cannot be merged"),
        (schemas.request_problems, ["POST", "/repos/a/b/issues", {"body": "x"}], "'title' is a required"),
        (schemas.request_problems, ["PUT", "/repos/a/b/pulls/1/merge", {"method": "x"}], "unknown field"),
        (schemas.reply_problems, ["GET", "/repos/a/b/labels/x", 200, {"name": "x"}], "required"),
        (schemas.reply_problems, ["POST", "/repos/a/b/issues", 200, {}], "status"),
    ],
)
def test_the_validators_can_fail(check, arguments, complaint):
    assert complaint in " ".join(check(*arguments))
