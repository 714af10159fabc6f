"""A command agent that plays the next move of its task from a folder, and keeps the prompt there."""

# ruff: noqa: PTH103, PTH120, PTH123
# pathlib takes longer to import than all of this takes to run.

import json
import os
import sys

folder, task = sys.argv[1], os.environ["PIPELINE_TASK"]
with open(f"{folder}/calls.jsonl", "a+") as calls:
    calls.seek(0)
    earlier = sum(json.loads(line)["task"] == task for line in calls)
    calls.write(json.dumps({"task": task, "agent": sys.argv[2], "prompt": sys.stdin.read()}) + "\n")
with open(f"{folder}/moves.json") as file:
    moves = json.load(file)[task]
move = moves[min(earlier, len(moves) - 1)]

for path, text in move.get("files", {}).items():
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "w") as file:
        file.write(text.replace("{n}", str(earlier + 1)))
if "shell" in move:
    os.system(move["shell"])
print(move.get("say", ""))
if "answer" in move:
    print(f"```{'review' if task == 'review' else 'result'}\n{json.dumps(move['answer'])}\n```")
sys.exit(move.get("exit", 0))
