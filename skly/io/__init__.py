"""Files to tables and back. `reader` finds the table in a file, and `Export` hands it on."""

from skly._atomic import atomic_write
from skly._progress import stage
from skly._text import printable
from skly.io.export import Export, read_file
from skly.io.writing import format_numbers, write_file

__all__ = [
    "Export",
    "atomic_write",
    "format_numbers",
    "printable",
    "read_file",
    "stage",
    "write_file",
]
