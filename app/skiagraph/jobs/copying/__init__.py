"""“Copy as command” and “Copy as Python”: text that makes a workspace's result again."""

from skiagraph.jobs.copying.command import as_command
from skiagraph.jobs.copying.python import as_python

__all__ = ["as_command", "as_python"]
