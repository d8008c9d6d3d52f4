"""The `neurospine` command."""

from neurospine.cli.main import main

__all__ = ["main"]
