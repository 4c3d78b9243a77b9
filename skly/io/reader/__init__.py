"""From a file as it was exported to a table of times, ids and numbers.

``cells`` and ``workbook`` decode the bytes. ``layout`` or ``crosstab`` cuts the cells into named
columns. ``time_columns``, ``ids`` and ``roles`` say which column is what. ``times``, with
``stamps``, ``dates`` and ``clocks``, and ``numbers`` read them. ``table`` runs these in turn.
"""
