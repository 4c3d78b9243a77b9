"""From users' tables to a `Panel`, and from forecasts back to tables. The way down:

1. `tables` parses a table of any library into `rows`, whose times are the ticks of an `axis`.
2. `calendars` finds which times are steps.
3. `steps` lays the rows on that calendar, checks them, and samples series for training.
4. `history` stores the rows and the covariates' rows, and takes updates.
5. `panel` is what a model sees of them.

On the way up, `tables.writing` gives forecasts the style of the user's table. `arrays`, `limits`
and `notices` serve every stage.
"""
