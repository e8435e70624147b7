"""Python imports this as it starts, since `cushim simulate` has put this folder first on PYTHONPATH."""

import os
import sys


def _run_hidden_sitecustomize():  # type: () -> None
    """Imports the module of this name that Python would have found without this folder, if there is one."""
    here = os.path.dirname(os.path.abspath(__file__))
    # After nested runs, the path may hold several installations' folders.
    ours = [
        (place, folder)
        for place, folder in enumerate(sys.path)
        if folder == here or os.path.isfile(os.path.join(folder, "cushim", "startup.py"))
    ]
    for place, _ in reversed(ours):
        del sys.path[place]
    this_module = sys.modules.pop(__name__)
    try:
        __import__(__name__)
    except ImportError as error:
        if error.name != __name__:
            raise
    finally:
        sys.modules.setdefault(__name__, this_module)
        for place, folder in ours:
            sys.path.insert(place, folder)


if sys.hexversion >= 0x03080000:  # a command may start any Python
    from cushim import startup

    startup.watch_imports()
_run_hidden_sitecustomize()
