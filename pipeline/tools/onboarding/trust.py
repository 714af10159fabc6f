"""The trust policies that let the agent's job, and no other, log in to a cloud."""

import json
from collections.abc import Iterator
from dataclasses import dataclass

from pipeline.settings import SETTINGS_PATH, WORKFLOWS_FOLDER, AgentSettings, Config
from pipeline.settings.values import named
from pipeline.tools.onboarding.render import CALLER, WORK_WITH_OIDC, Wiring

HOST = "token.actions.githubusercontent.com"


@dataclass(frozen=True)
class Claims:
    """What the OIDC token of the agent's job says."""

    repository: str
    ref: str
    job_workflow: str  # How `job_workflow_ref` starts. The commit follows, and changes with each upgrade.

    @property
    def exact(self) -> dict[str, str]:
        caller = f"{self.repository}/{WORKFLOWS_FOLDER}/{CALLER}@{self.ref}"
        return {"repository": self.repository, "ref": self.ref, "workflow_ref": caller}


def trust_steps(config: Config, wiring: Wiring, repository: str, branch: str) -> Iterator[str]:
    holder = repository if wiring.expanded else wiring.action.repository
    claims = Claims(repository, f"refs/heads/{branch}", f"{holder}/{WORKFLOWS_FOLDER}/{WORK_WITH_OIDC}@")
    policies = {"bedrock": _aws, "vertex": _google, "azure": _azure}
    for name, agent in config.agents.items():
        if agent.login:
            lines = [*policies.get(agent.auth, _vendor)(agent, claims)]
            if missing := tuple(key for key in agent.login.identity if not getattr(agent, key)):
                lines.append(f"Then give the agent `{name}` its {named(missing)} in {SETTINGS_PATH}.")
            yield "\n".join(lines).replace("\n", "\n     ")


def _aws(agent: AgentSettings, claims: Claims) -> Iterator[str]:
    _, partition, _, _, account, *_ = (agent.role or "arn:aws:iam::ACCOUNT").split(":")
    owner, _, name = claims.repository.partition("/")
    equal = {"aud": agent.token_audience, "repository": claims.repository, "ref": claims.ref}
    # A newer repository has its ids in the subject.
    subjects = [f"repo:{each}:ref:{claims.ref}" for each in (claims.repository, f"{owner}@*/{name}@*")]
    like = {"sub": subjects, "job_workflow_ref": f"{claims.job_workflow}*"}
    statement = {
        "Effect": "Allow",
        "Principal": {"Federated": f"arn:{partition}:iam::{account}:oidc-provider/{HOST}"},
        "Action": "sts:AssumeRoleWithWebIdentity",
        "Condition": {
            "StringEquals": {f"{HOST}:{claim}": value for claim, value in equal.items()},
            "StringLike": {f"{HOST}:{claim}": value for claim, value in like.items()},
        },
    }
    yield f"In AWS, add the identity provider https://{HOST}, and a role for the model with this trust policy:"
    yield json.dumps({"Version": "2012-10-17", "Statement": [statement]}, indent=2)


def _google(agent: AgentSettings, claims: Claims) -> Iterator[str]:
    conditions = [f"assertion.{claim} == {json.dumps(value)}" for claim, value in claims.exact.items()]
    conditions.append(f"assertion.job_workflow_ref.startsWith({json.dumps(claims.job_workflow)})")
    yield f"In Google Cloud, add a workload identity provider for https://{HOST}."
    yield "Map google.subject to assertion.repository_id, and give it this attribute condition:"
    yield " &&\n".join(conditions)
    if agent.service_account:
        yield f"Grant that subject roles/iam.workloadIdentityUser on {agent.service_account}."
    else:
        yield "Grant that subject roles/aiplatform.user."


def _azure(agent: AgentSettings, claims: Claims) -> Iterator[str]:
    subject = f"repo:{claims.repository}:ref:{claims.ref}"
    expression = f"claims['sub'] eq '{subject}' and claims['job_workflow_ref'] matches '{claims.job_workflow}*'"
    credential = {
        "name": "patch-pipeline",
        "issuer": f"https://{HOST}",
        "audiences": [agent.token_audience],
        "claimsMatchingExpression": {"value": expression, "languageVersion": 1},
    }
    yield "In Microsoft Entra, give an application that may use the resource this flexible federated credential:"
    yield json.dumps(credential, indent=2)
    yield f"Newer repositories have ids in the subject. Put what this prints, if any, for `repo:{claims.repository}`:"
    yield f"gh api repos/{claims.repository}/actions/oidc/customization/sub --jq .sub_claim_prefix"


def _vendor(agent: AgentSettings, claims: Claims) -> Iterator[str]:
    assert agent.login
    yield f"In {agent.login.title}'s console, trust the issuer https://{HOST} only for tokens with these claims:"
    yield json.dumps({"aud": agent.token_audience, **claims.exact}, indent=2)
