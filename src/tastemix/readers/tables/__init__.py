"""From files and frames to tables of cells, and from cells to numbers and times."""
