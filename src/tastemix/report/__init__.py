"""A fit for people to read: a page, a workbook, and charts for notebooks."""
