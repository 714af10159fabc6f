"""Describes a step in one line, for logs, `status` and dry runs."""

from pipeline.interop import handoff
from pipeline.messages.escape import code
from pipeline.messages.parts import short
from pipeline.protocol import writes
from pipeline.protocol.entries import Started
from pipeline.protocol.steps import Append, Done, Step, Wait, Work
from pipeline.protocol.text import without_markers


def describe(step: Step) -> str:
    match step:
        case Wait() | Done():
            return step.why
        case Work(order):
            return f"Work on {order.task.noun}."
        case Append(entry=Started(task=task)):
            return f"Start {task.noun}."
        case writes.Post(body=body) if handoff.is_handoff_comment(body) and not handoff.is_question(body):
            return "Record: a step of the handoff"
        case Append(text=text) | writes.Post(body=text):
            gist = without_markers(text).partition("\n")[0].replace("**", "").lstrip("# `")
            return f"Record: {gist[:160]}"
        case writes.AddLabels(number, labels):
            return f"Label #{number} {', '.join(map(code, labels))}."
        case writes.RemoveLabels(number, labels):
            return f"Remove {', '.join(map(code, labels))} from #{number}."
        case writes.CloseIssue(number) | writes.ClosePull(number):
            return f"Close #{number}."
        case writes.ReopenIssue(number):
            return f"Reopen #{number}."
        case writes.OpenIssue(title):
            return f"File the issue {code(title)}."
        case writes.CreateBranch(branch):
            return f"Create the branch {code(branch)}."
        case writes.Sign(commit):
            return f"Have GitHub sign {short(commit)}."
        case writes.Push(branch=branch, commit=commit):
            return f"Push {short(commit)} to {code(branch)}." if commit else f"Delete the branch {code(branch)}."
        case writes.OpenPull(branch):
            return f"Open a pull request from {code(branch)}."
        case writes.InlineReview():
            return "Put the findings on their lines."
        case writes.AnswerThreads():
            return "Answer the threads."
        case writes.ResolveThreads():
            return "Resolve the threads of settled findings."
        case writes.EditPull():
            return "Bring the description up to date."
        case writes.RequestReview(logins=logins):
            return f"Request a review from {', '.join(map(code, logins))}."
        case writes.Merge(commit=commit):
            return f"Merge {short(commit)}."
        case writes.Enqueue(commit=commit):
            return f"Put {short(commit)} in the merge queue."
        case writes.Dequeue():
            return "Leave the merge queue."
        case writes.Dispatch(workflow):
            return f"Dispatch {code(workflow)}."
        case writes.Rerun(run):
            return f"Run the failed jobs of run {run} again."
        case _:
            return "Update the card and tidy the comments."
