"""The repository's own set-up."""

from collections.abc import Mapping

from pipeline.github.client import GitHub
from pipeline.github.failures import Rejected, whole_reply


def label_names(github: GitHub) -> set[str]:
    """In lower case, as GitHub compares them."""
    with whole_reply():
        return {label["name"].lower() for label in github.transport.pages(f"/repos/{github.name}/labels")}


def create_labels(github: GitHub, labels: Mapping[str, tuple[str, str]]) -> None:
    """`labels` gives each name its colour and description. One that exists already is left as it is."""
    for name, (colour, description) in labels.items():
        body = {"name": name, "color": colour, "description": description}
        try:
            github.transport.rest("POST", f"/repos/{github.name}/labels", body)
        except Rejected:
            if name.lower() not in label_names(github):
                raise
