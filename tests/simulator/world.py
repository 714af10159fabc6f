"""The repository that the simulator's tests start from, and short ways to act on it."""

DEPLOY = """\
name: Deploy
run-name: Deploy ${{ inputs.sha }} to ${{ inputs.target }}
on:
  workflow_dispatch:
    inputs:
      sha: {required: true}
      target: {type: choice, options: [test, live], default: test}
jobs: {deploy: {}}
"""
FILES = {
    "app.py": "".join(f"line {number}\n" for number in range(1, 21)),
    ".github/workflows/deploy.yml": DEPLOY,
    ".github/workflows/ci.yml": "name: CI\non: [pull_request]\njobs: {unit: {}, lint: {}}\n",
}


def open_pull(sim, branch, files, *, by="bot", base="main", body="", repo=None, **more):
    sim.commit(branch, files, f"Change {branch}", by=by, repo=repo, parent=base)
    head = f"{by}:{branch}" if repo else branch
    return sim.rest(by, "POST", "pulls", {"title": branch, "head": head, "base": base, "body": body, **more})["number"]


def comment(sim, token="bot", body="Hello", number=1):
    return sim.rest(token, "POST", f"issues/{number}/comments", {"body": body})


def ask(sim, fields, token="bot"):
    return sim.query(token, '{ repository(owner: "acme", name: "demo") { ' + fields + " } }")["repository"]


def pull(sim, fields, number=2):
    return ask(sim, f"pullRequest(number: {number}) {{ {fields} }}")["pullRequest"]


def timeline(sim, number=2):
    return [item["event"] for item in sim.rest("bot", "GET", f"issues/{number}/timeline")]


def dispatch(sim, **inputs):
    body = {"ref": "main", "inputs": inputs, "return_run_details": True}
    return sim.rest("bot", "POST", "actions/workflows/deploy.yml/dispatches", body)["workflow_run_id"]


def enqueue(sim, number=2):
    mutation = """mutation($id: ID!, $oid: GitObjectID) {
      enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $oid}) { mergeQueueEntry { position } }
    }"""
    return sim.query("app", mutation, id=pull(sim, "id", number)["id"], oid=sim.head(number))
