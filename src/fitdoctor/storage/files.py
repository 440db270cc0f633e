"""Writing files so that a reader finds the old contents or the new, never a part."""

import json
import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from fitdoctor.errors import InputError
from fitdoctor.interface import option


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A file that takes the path's place once it is whole. A link is written through, and permissions are kept."""
    path = Path(path)
    try:
        if path.exists() and not path.is_file():  # a device or a pipe must not be replaced
            with path.open("wb") as file:
                yield file
            return
        real = Path(os.path.realpath(path))
        draft = real.with_name(f".{real.name}.{os.getpid()}.draft")
        real.parent.mkdir(parents=True, exist_ok=True)
        try:
            with draft.open("wb") as file:
                if real.exists():
                    shutil.copymode(real, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Make room, or choose another place.") from error


def write_files(contents: Mapping[Any, str | bytes]) -> None:
    """None is replaced until all are written. The first is replaced last."""
    with ExitStack() as stack:
        for path, content in contents.items():
            file = stack.enter_context(replacing(path))
            file.write(content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content)
            file.flush()


def refuse_to_overwrite(output: Path, *inputs: Path) -> None:
    for each in inputs:
        if output.exists() and each.exists() and output.samefile(each):
            raise InputError(f"Writing {output} would overwrite the input {each}. Choose another {option('out')}.")


def json_text(data: Any) -> str:
    return json.dumps(data, indent=2, allow_nan=False) + "\n"
