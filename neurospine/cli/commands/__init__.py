"""One module for each command, named as it is typed.

A module's docstring is its help: the first line in the list of commands, all of it under `--help`.
It defines `add_arguments(parser)` and `run(arguments)`, which returns the exit status. The engine is
imported inside `run`, so that `--help` answers at once.
"""
