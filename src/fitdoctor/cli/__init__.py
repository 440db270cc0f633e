"""The command line, a file per command. Each imports the rest only once it runs, so that --help is quick."""

import atexit
import errno
import gc
import sys
from collections.abc import Sequence

from cyclopts import App, CycloptsError, Parameter

from fitdoctor.cli import demo, diagnose, finalize, predict
from fitdoctor.cli.process import fit_address_limit, out_of_memory, whole_output
from fitdoctor.cli.shared import command_words, tell
from fitdoctor.errors import InputError
from fitdoctor.interface import command_line

app = App(
    name="fitdoctor",
    help="Says whether a model underfits or overfits, and how low its error could go.",
    # A column may be named [mm], which is no JSON.
    default_parameter=Parameter(negative=(), json_list=False),
    result_action="return_value",
)
for command in (diagnose.diagnose, finalize.finalize, predict.predict, demo.demo):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # a last search for garbage among the libraries' objects would take half a second
    command_words[:] = sys.argv[1:] if arguments is None else arguments
    try:
        with command_line(), whole_output():
            fit_address_limit()
            app(command_words, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        tell(str(error))
        return 2
    except MemoryError:
        tell(out_of_memory())
        return 2
    except BrokenPipeError:  # the reader, such as head, has all that it wants
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO):
            raise
        tell(f"Cannot write {error.filename or 'the output'}: {error.strerror}. Make room, or choose another place.")
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
