"""From users' tables to a `Panel`, and from forecasts back to tables. The way down:

1. `tables` parses a table of any library into `rows`, by their `ids` and the ticks of an `axis`.
2. `steps.regular` makes them one per step, through `aggregation` if they are raw.
3. `calendars` finds which times are steps, and the rest of `steps` lays the rows on them.
4. `history` stores the rows and their `covariates`, and takes updates.
5. `assembly` makes of them the `panel` that a model sees, with `holidays`.

On the way up, `tables.writing` gives forecasts the style of the user's table. `arrays`, `distinct`,
`limits`, `notices` and `options` serve every stage.
"""
