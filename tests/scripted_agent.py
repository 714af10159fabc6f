"""A command agent that plays the next move of its task from a folder, and keeps the prompt there.

It also logs each review for the judge, in the form that tests/promises/processes.py reads.
"""

# ruff: noqa: PTH103, PTH120, PTH123
# pathlib and json each take longer to import than all of this takes to run.

import marshal
import os
import sys

folder, task = sys.argv[1], os.environ["PIPELINE_TASK"]
with open(f"{folder}/calls", "a+") as calls:
    calls.seek(0)
    earlier = sum(line.startswith(f"{task} ") for line in calls)
    call = marshal.dumps({"task": task, "agent": sys.argv[2], "prompt": sys.stdin.read()})
    calls.write(f"{task} {call.hex()}\n")
with open(f"{folder}/moves", "rb") as file:
    moves = marshal.load(file)[task]
move = moves[min(earlier, len(moves) - 1)]

for path, text in move.get("files", {}).items():
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text.replace("{n}", str(earlier + 1)))
commit = printed = ""
if task == "review" and os.system("git diff-index --cached --quiet HEAD") == 0:
    with open(".git/HEAD") as file:
        commit = file.read().strip()
if "shell" in move and task == "review":
    with os.popen(move["shell"]) as shell:
        printed = shell.read()
elif "shell" in move:
    os.system(move["shell"])  # It may print more than fits into memory.
printed += move.get("say", "") + "\n"
if "answer" in move:
    printed += f"```{'review' if task == 'review' else 'result'}\n{move['answer']}\n```\n"
print(printed, end="")

status = move.get("exit", 0)
if task == "review":
    with open(f"{folder}/reviews.log", "a") as log:
        log.write("\0".join([commit, str(status), printed.replace("\0", "\ufffd"), ""]))
sys.exit(status)
