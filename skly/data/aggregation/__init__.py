"""From raw rows, such as order lines, to one row per period: `freq` and `aggregate`.

`periods` cuts time, `coverage` finds the periods that the rows cover whole, `bins` reduces the
rows of each series and period, and `series` and `covariates` put these together.
"""
