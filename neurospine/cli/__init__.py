"""The `neurospine` command."""

from neurospine.cli.main import command, main

__all__ = ["command", "main"]
