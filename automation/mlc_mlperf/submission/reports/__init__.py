"""What a check found, as text, tables, a workbook and a page."""
