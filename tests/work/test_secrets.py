"""A secret in `sandbox-env` leaves the sandbox in no form."""

import base64

import pytest

from pipeline.sandbox.secrets import secrets_in, spellings
from tests.work.bench import DONE, FIX, Bench

ENVIRON = {"INDEX": "https://deploy:s3cr%40t-word@mirror.example/simple"}
PASSWORD = "p=${INDEX#*deploy:}; p=${p%@*}"
TOKEN = "Zq81xWm4Lp07Rt5Yb3Nc"


@pytest.mark.parametrize(
    ("name", "value", "secrets"),
    [
        ("PIP_INDEX_URL", "https://me:hunter2@mirror.example/simple", {"hunter2"}),
        ("PIP_INDEX_URL", "https://me:a@b/c#d!@mirror.example/simple", {"a@b/c#d!"}),
        ("PIP_INDEX_URL", "https://me:abc@mirror.example", {"me:abc"}),
        ("PIP_INDEX_URL", "https://my-token@mirror.example", {"my-token"}),
        ("PIP_INDEX_URL", f"https://{TOKEN}:x@mirror.example", {TOKEN, f"{TOKEN}:x"}),
        ("PIP_INDEX_URL", f"https://mirror.example/{TOKEN}/simple", {TOKEN}),
        ("PIP_INDEX_URL", "https://mirror.example/?format=simple&api_key=hunter2", {"hunter2"}),
        ("GOPROXY", "https://a:hunter2@one.example,https://b:hunter3@two.example", {"hunter2", "hunter3"}),
        ("REDIS_URL", "redis://:hunter2@localhost:6379", {"hunter2"}),
        ("DB", "Server=db;Password=hunter2;", {"Server=db;Password=hunter2;", "hunter2"}),
        ("COMPOSER", '{"password": "two words"}', {'{"password": "two words"}', "two words"}),
        ("BUNDLE_GEMS", "me:hunter2", {"me:hunter2", "hunter2"}),
        ("DB_PASSWORD", "hunter", {"hunter"}),
        ("NPM_CONFIG_REGISTRY", "https://mirror.example:8443/@scope/npm-remote-cache-2026", set()),
        ("DATABASE_URL", "postgres://postgres:postgres@localhost/test", set()),
        ("MODE", "production", set()),
        ("AWS_REGION", "us-east-1", set()),
        ("DEBUG", "1", set()),
    ],
)
def test_what_is_secret_in_a_value(name, value, secrets):
    assert secrets_in(name, value) == secrets


@pytest.mark.parametrize("before", ["", "a:", "ab:", "abc:"])
@pytest.mark.parametrize("encode", [base64.b64encode, base64.urlsafe_b64encode])
def test_a_secret_is_found_wherever_it_lies_in_base64(before, encode):
    text = encode(f"{before}hun?te>r~2\n".encode()).decode()
    assert any(form in text for form in spellings("hun?te>r~2"))


def published(bench):
    files = (file for file in bench.folder.rglob("*") if file.is_file() and file.suffix != ".bundle")
    return "\n".join([*bench.log, *(file.read_text() for file in files if "order" not in file.name)])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "settings"),
    [
        (FIX, {"fix": {"lock": ["echo $INDEX/a.whl > lock"]}}),
        (FIX, {"fix": {"lock": [f"{PASSWORD}; echo deploy:$p | base64 > lock"]}}),
        (FIX, {"setup": ["if grep fixed app.txt; then echo $INDEX > lock; fi"]}),
        (f"{PASSWORD}; echo ${{p/\\%40/@}} > lock", {}),
    ],
    ids=["lock", "in base64", "setup", "decoded by the agent"],
)
def test_a_password_in_a_file_is_not_pushed(tmp_path, script, settings):
    bench = Bench(tmp_path, {"lock": "old\n"}, sandbox_env=["INDEX"], **settings)
    outcome = bench.run("fix", script, environ=ENVIRON)
    assert "a secret from `INDEX` in `sandbox-env`, so it was not pushed" in outcome.summary
    assert b"***" in bench.patch and "s3cr" not in published(bench)


@pytest.mark.slow
def test_a_password_that_a_test_prints_is_not_published(tmp_path):
    verify = f"{PASSWORD}; echo refused $p ${{p/\\%40/@}}; echo $p | grep --color=always word; grep old app.txt"
    bench = Bench(tmp_path, {"app.txt": "old\n"}, sandbox_env=["INDEX"], fix={"verify": [verify], "verify-tries": 1})
    assert "refused *** ***\n***" in bench.run("fix", FIX, environ=ENVIRON).log
    assert "s3cr" not in published(bench)


def test_a_password_in_an_agents_words_is_in_no_commit_message(tmp_path):
    bench = Bench(tmp_path, sandbox_env=["INDEX"])
    outcome = bench.run("fix", FIX, {**DONE, "title": "Use s3cr@t-word", "summary": "s3cr%40t-word"}, environ=ENVIRON)
    assert bench.message(outcome).startswith("Use ***\n\n***\n")


def test_a_change_may_repeat_what_is_no_secret(tmp_path):
    bench = Bench(tmp_path, {"compose.yml": "DB_PASSWORD: example\n"}, sandbox_env=["DB", "INDEX"])
    environ = {"DB": "mysql://root:example@localhost", "INDEX": "https://mirror.test/simple"}
    outcome = bench.run("fix", "echo $DB $INDEX > app.txt", {**DONE, "summary": "An example."}, environ=environ)
    assert (outcome.kind, outcome.summary) == ("changed", "An example.")
