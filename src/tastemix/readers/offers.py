"""Choices in a table, whatever its layout."""

from tastemix.data import Choices
from tastemix.readers.choices import choices_from_long
from tastemix.readers.table import Table


def choices_from_table(table: Table) -> Choices:
    return choices_from_long(table)
