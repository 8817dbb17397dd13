"""The most that a reader takes on. Each limit is far above real use and below what ends memory."""

from tastemix.errors import InputError

FILE_BYTES = 8 * 2**30  # of text, after unpacking
WORKBOOK_BYTES = 2**30  # of a workbook, after unpacking
WORKBOOK_CELLS = 100_000_000  # in the rectangle that a sheet's cells span
PACKING = 500  # times smaller than its content that a packed file may be, above PACKED_BYTES
PACKED_BYTES = 64 * 2**20
COLUMNS = 20_000
RANKING = 100_000  # items in one ranking
ITEMS = 10_000_000  # that a header or a matrix may declare
PEOPLE = 20_000_000  # that counts or a matrix may declare
ENTRIES = 200_000_000  # that counts or a design may expand to
CELLS = 1_000_000_000  # rows x columns


def check_unpacked(name: str, size: int, packed: int, most: int) -> None:
    """Refuse a packed file that holds more than `most` bytes, or more than real data packs into."""
    check(f"{name}, unpacked,", size, min(most, max(PACKED_BYTES, PACKING * packed)), "bytes")


def check(place: str, found: float, limit: int, things: str) -> None:
    """Refuse `found` things if they are more than the limit."""
    if found > limit:
        raise InputError(f"{place} has more than {limit:,} {things}, which is the limit.")
