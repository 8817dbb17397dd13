"""The layouts of rankings."""

from tastemix.readers.framework import Layout
from tastemix.readers.tables.names import OF_TASKS, names

USUAL = OF_TASKS | {"rank": names("rank ranking place position preference order rang platz")}

LAYOUTS: tuple[Layout, ...] = ()
