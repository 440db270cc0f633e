"""Data for the report's pictures of the model, of a size that does not grow with the rows."""

from typing import Any

from fitdoctor.workflow.examination import Examination


def illustrations(examination: Examination) -> dict[str, Any]:
    return {}
