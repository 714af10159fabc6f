"""Claude Code."""

import json

from pipeline.agents.adapter import Adapter, Invocation, Launch, Report, json_object, option
from pipeline.agents.outcomes import AgentFailed
from pipeline.sandbox import Finished

OAUTH_KEY_NAME = "CLAUDE_CODE_OAUTH_TOKEN"
EFFORTS = ("low", "medium", "high", "xhigh", "max")
HEADLESS = ["--print", "--output-format=json", "--no-session-persistence", "--permission-prompts=none"]
# `--safe-mode` alone still applies `env` from a project's settings.
NO_CONFIGURATION = [
    "--restricted",
    "--safe-mode",
    "--setting-sources=",
    "--strict-mcp-config",
    "--disable-slash-commands",
]


def launch(invocation: Invocation) -> Launch:
    effort = invocation.settings.effort and invocation.settings.effort.lower()
    if effort and effort not in EFFORTS:  # The CLI would run on without it.
        raise AgentFailed(f"Claude Code has no `effort: {effort}`. Use one of: {', '.join(EFFORTS)}.", transient=False)
    tools = "Read,Grep,Glob,Bash" + (",Edit,Write" if invocation.edits else "")
    budget = None if invocation.budget_usd is None else f"{max(invocation.budget_usd, 0.01):.2f}"
    return Launch(
        arguments=[
            *HEADLESS,
            *NO_CONFIGURATION,
            f"--tools={tools}",
            f"--allowedTools={tools}",
            f"--json-schema={json.dumps(invocation.schema)}",
            *option("--model", invocation.settings.model),
            *option("--effort", effort),
            *option("--max-budget-usd", budget),
        ],
        env={
            OAUTH_KEY_NAME if invocation.settings.auth == "oauth" else "ANTHROPIC_API_KEY": invocation.dummy_key,
            "ANTHROPIC_BASE_URL": invocation.proxy_url,
            "CLAUDE_CONFIG_DIR": str(invocation.folder),
            "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in a prompt attaches that file.
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_MAX_RETRIES": "4",
            "DISABLE_AUTOUPDATER": "1",
            "DISABLE_TELEMETRY": "1",
        },
    )


def read(finished: Finished) -> Report:
    result = json_object(finished.stdout)
    text = str(result.get("result") or "")
    spent = result.get("total_cost_usd")
    cost = float(spent) if isinstance(spent, int | float) and spent > 0 else None
    if result.get("subtype") == "error_max_budget_usd":
        error = "It used up its budget. Raise `limits.usd-per-issue`, or split the work."
        return Report(cost=cost, error=error, permanent=True)
    # An API error comes with the subtype "success".
    if finished.code or result.get("is_error") or not result:
        return Report(cost=cost, error=text or str(result.get("errors") or finished.stderr))
    return Report(text, result.get("structured_output"), cost)


CLAUDE = Adapter(
    title="Claude Code",
    package="@anthropic-ai/claude-code",
    version="2.1.358",
    key_name="ANTHROPIC_API_KEY",
    key_header="x-api-key",
    base_url="https://api.anthropic.com",
    endpoints=r"/v1/messages(/count_tokens)?(\?beta=true)?",
    launch=launch,
    read=read,
    install_script="install.cjs",
)
