"""Writes the files that are derived from others: actions, workflows, examples, the schema, the manual's tables.

Run it with `.venv/bin/python scripts/generate.py`. A test fails while any of them is out of date.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jinja2
import yaml

from pipeline.protocol.command_table import COMMANDS, On
from pipeline.settings import Config
from pipeline.settings.clis import CLIS
from pipeline.tools.onboarding.action_ref import ActionRef
from pipeline.tools.onboarding.render import JOBS, KEYS, PINS, Wiring, environment, render_reusable, render_workflows

ROOT = Path(__file__).resolve().parent.parent

ACTIONS = {
    "": "Takes an approved issue to a reviewed, merged and deployed fix, by running whichever stage is due.",
    "triage": "An agent analyses an issue, and proposes a plan or numbered options.",
    "fix-approved": "An agent fixes an approved issue, and reworks or repairs its pull request.",
    "checks": "Runs the project's checks on a pull request, and waits for GitHub's own.",
    "review": "A second agent reviews a pull request's head commit.",
    "merge": "Merges exactly the commit that a maintainer approved.",
    "deploy": "Deletes the branch, deploys and releases after our merge, as the approval chose.",
}

OUTPUTS = {
    "outcome": "`done`, `empty`, `needs-human` or `failed`. Only `failed` and bad settings fail the action.",
    "detail": "The reason for the outcome, in one line.",
    "number": "The issue or pull request that was handled.",
    "pull-request": "The number of its pull request, if it has one.",
    "stage": "The stage whose work `plan` ordered. Empty if there is no work.",
    "job": "The job that should do that work: `agent` or `commands`. Empty if there is no work.",
    "order-sha256": "The order's checksum, for the input of that name.",
    "verdict": "The verdict of the review, if there is one.",
    "sweep": "`true` when `wake` found that a sweep is needed, as to admit an issue.",
}

JOB = "One job of the reusable workflow, which is the way to use it."
JOB_OUTPUTS = {
    **{name: OUTPUTS[name] for name in ("outcome", "detail")},
    "job": "The job that follows a step job: `agent`, `commands` or `sleep`. Empty if the run ends.",
    "resume": "What the next step job needs to know.",
    "order-sha256": OUTPUTS["order-sha256"],
    "minutes": "The time limit for the work's job.",
    "seconds": "How long the `sleep` job lasts.",
    "result-sha256": "The checksum of the work's result.",
}

EXAMPLES = {"review-only": ("review",), "merge-and-deploy": ("merge", "deploy")}
PLACEHOLDER = ActionRef("OWNER/patch-pipeline", "0" * 40)


def actions() -> Iterator[tuple[str, str]]:
    template = environment(jinja2.FileSystemLoader(ROOT / "actions")).get_template("action.yml.jinja")
    for stage, description in ACTIONS.items():
        sandboxed = "(inputs.phase == 'work' || inputs.phase == 'all')"  # Also for commands: `fix.verify` is confined.
        text = template.render(
            PINS, folder=stage, description=description, sandboxed=sandboxed, keys=KEYS, outputs=OUTPUTS
        )
        yield f"actions/{stage}/action.yml" if stage else "action.yml", text
    yield "actions/job/action.yml", template.render(PINS, folder="job", description=JOB, keys=KEYS, outputs=JOB_OUTPUTS)


def reusable_workflows() -> Iterator[tuple[str, str]]:
    for path, text in render_reusable().items():
        yield (
            path,
            f"# Generated from pipeline/tools/onboarding/templates/ by scripts/generate.py. Edit it there.\n{text}",
        )


def examples() -> Iterator[tuple[str, str]]:
    for name, stages in EXAMPLES.items():
        watched = ["CI", "Deploy"] if "deploy" in stages else ["CI"]
        for path, text in render_workflows(Wiring(PLACEHOLDER), watched, only=stages).items():
            # An example has no stamp, so `init` would leave the list as it is.
            text = text.replace("Run `pipeline init` again when you add or rename a workflow.", "Name your CI.")
            yield f"examples/{name}/{path}", text


def settings_schema() -> dict[str, Any]:
    """Return the settings' schema. It also allows one value in place of a list, and text in place of a command."""
    schema = Config.model_json_schema()
    for section in (schema, *schema["$defs"].values()):
        for setting in section["properties"].values():
            setting.pop("title", None)
            for value in (setting, setting.get("additionalProperties")):
                if isinstance(value, dict) and value.get("type") == "array":
                    value["type"] = ["array", "string", "integer", "object"]
    schema["$defs"]["Runnable"]["type"] = ["object", "string"]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema, "title": "Patch Pipeline"}


def setting_rows(section: dict[str, Any], definitions: dict[str, Any], prefix: str = "") -> Iterator[list[str]]:
    for key, setting in section["properties"].items():
        if "$ref" in setting:
            yield from setting_rows(definitions[setting["$ref"].split("/")[-1]], definitions, f"{key}.")
            continue
        forms = [setting, setting.get("items", {}), *setting.get("anyOf", [])]
        words = ", ".join(f"`{word}`" for form in forms for word in form.get("enum", []))
        default = setting.get("default")
        if default not in (None, "", [], {}):
            default = f"`{default if isinstance(default, str) else json.dumps(default)}`"
        about = setting["description"] + (f" Values: {words}." if words else "")
        yield [f"`{prefix}{key}`", default or "", about]


def input_rows(declaring: dict[str, Any]) -> Iterator[list[str]]:
    for name, about in declaring["inputs"].items():
        yield [f"`{name}`", f"`{about['default']}`" if about.get("default") else "", about["description"]]


def command_rows() -> Iterator[list[str]]:
    places = {On.ISSUE: "Issue", On.OPEN_PULL: "Open pull request", On.MERGED_PULL: "Merged pull request"}
    places |= {On.PULL: "Pull request", On.ANY: "Anywhere"}
    for spec in COMMANDS:
        where = places.get(spec.on) or " or ".join(places[each] for each in spec.on).capitalize()
        yield [f"`{spec.form}`", where, spec.does[0].upper() + spec.does[1:]]


def listed(*names: str | None) -> str:
    return ", ".join(f"`{name}`" for name in names if name)


def cli_table() -> str:
    rows = []
    for name, cli in CLIS.items():
        model = listed(cli.default_model) or ("Give one" if cli.needs_model else "It picks one for the task")
        rows.append([listed(name), cli.title, listed(cli.key), model, listed(cli.wire_format.base_url)])
    return table(["`cli`", "Name", "Secret", "Without `model`", "Default `base-url`"], rows)


def cli_files_table() -> str:
    rows = ([cli.title, listed(*cli.configuration), listed(*cli.instruction_files)] for cli in CLIS.values())
    return table(["For", "Configuration", "Instructions, in any folder"], rows)


def cli_pins() -> dict[str, dict[str, dict[str, str]]]:
    """Return each CLI's archives by platform. A CLI that has no native builds has one, for `any`."""
    locked = json.loads((ROOT / "requirements/npm/package-lock.json").read_bytes())["packages"]
    pins: dict[str, dict[str, dict[str, str]]] = {name: {} for name in CLIS}
    for name, cli in CLIS.items():
        stem, platforms = re.escape(cli.package.removesuffix("-ai")), r"(?:linux|darwin)-\w+(?:-musl)?"
        for path, entry in locked.items():
            if found := re.fullmatch(rf"node_modules/({re.escape(cli.package)}|{stem}-({platforms}))", path):
                package = f"{entry.get('name', found[1])}@{entry['version']}"
                pins[name][found[2] or "any"] = {"package": package, "integrity": entry["integrity"]}
        if len(pins[name]) > 1:
            del pins[name]["any"]  # It only starts the native build.
    return pins


def table(heads: list[str], rows: Any) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |\n" for line in lines)


def with_tables(path: str, tables: dict[str, str]) -> tuple[str, str]:
    """Return the path and the page, with a fresh table under each `<!-- table: NAME -->`."""
    page = (ROOT / path).read_text(encoding="utf-8")
    for name, rows in tables.items():
        marker = f"<!-- table: {name} -->\n"
        before, after = page.split(marker)
        page = before + marker + rows + re.sub(r"\A(\|.*\n)*", "", after)
    return path, page


def manual(action: dict[str, Any]) -> Iterator[tuple[str, str]]:
    schema = settings_schema()
    definitions, heads = schema["$defs"], ["Key", "Default", "Meaning"]
    sections = {"settings": schema, "agent": definitions["AgentSettings"], "entry": definitions["Runnable"]}
    yield with_tables(
        "docs/settings.md",
        {name: table(heads, setting_rows(section, definitions)) for name, section in sections.items()},
    )
    yield with_tables("docs/maintainers.md", {"commands": table(["Command", "Where", "To"], command_rows())})
    yield with_tables("docs/agents.md", {"clis": cli_table()})
    yield with_tables("docs/security.md", {"files": cli_files_table()})
    called = yaml.safe_load(next(iter(render_reusable().values())))[True]["workflow_call"]  # YAML 1.1 reads `on` so.
    uses = ([f"`OWNER/REPO{s and '/actions/' + s}`", JOBS.get(s, ""), about] for s, about in ACTIONS.items())
    outputs = ([f"`{name}`", about["description"]] for name, about in action["outputs"].items())
    yield with_tables(
        "docs/workflows.md",
        {
            "workflow": table(["Input", "Default", "Meaning"], input_rows(called)),
            "actions": table(["`uses:`", "Job for its work", "What it does"], uses),
            "inputs": table(["Input", "Default", "Meaning"], input_rows(action)),
            "outputs": table(["Output", "Meaning"], outputs),
        },
    )


def generated_files() -> dict[str, str]:
    files = dict([*actions(), *reusable_workflows(), *examples()])
    files["pipeline.schema.json"] = json.dumps(settings_schema(), indent=2) + "\n"
    files["pipeline/agents/pins.json"] = json.dumps(cli_pins(), indent=2) + "\n"
    return files | dict(manual(yaml.safe_load(files["action.yml"])))


if __name__ == "__main__":
    for path, text in generated_files().items():
        (ROOT / path).parent.mkdir(parents=True, exist_ok=True)
        (ROOT / path).write_text(text, encoding="utf-8")
