from typing import Any

from fitdoctor.models.registry import family_of


def is_built_in(model: Any) -> bool:  # TEMPORARY
    return family_of(model).built_in
