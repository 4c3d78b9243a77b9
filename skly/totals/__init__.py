"""Sample paths and totals, from one joint distribution of all series and steps.

It is a Gaussian copula (`dependence` and `calibration`, from `past` errors) over the quantiles
(`marginals`), whose means are reconciled with forecasts of the `hierarchy` (`reconciliation`).
`joint` builds and draws it, and `results` makes the tables. Nothing here is fitted or saved: it
all follows from the history and the model, when it is first asked for.
"""
