"""What people did, as immutable ragged arrays in an order that does not depend on the file's."""

from typing import TypeAlias

from tastemix.data.choices import Choices
from tastemix.data.labels import Labels
from tastemix.data.population import Source
from tastemix.data.purchases import Purchases
from tastemix.data.rankings import Rankings
from tastemix.data.tasks import Tasks

Data: TypeAlias = Rankings | Choices | Purchases

__all__ = ["Choices", "Data", "Labels", "Purchases", "Rankings", "Source", "Tasks"]
