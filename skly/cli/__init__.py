"""The ``skly`` command. Only click is imported until there is work to do."""

from skly.cli.commands import main

__all__ = ["main"]
