"""Sample paths and totals, from one joint distribution of all series and steps.

It is a Gaussian copula (`dependence`, from the errors in `past`) over the model's own quantiles
(`marginals`), whose means are reconciled with forecasts of the `hierarchy` (`reconciliation`).
`joint` builds and draws it, and `results` makes the tables. Nothing here is fitted or saved: it
all follows from the history and the model, when it is first asked for.
"""
