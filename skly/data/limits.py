"""How much a forecaster takes on. Anything larger is refused before it is allocated."""

MAX_HORIZON = 100_000
MAX_LAGS = 100_000
MAX_SEASON = 1_000_000
MAX_LEVELS = 99
MAX_RESULT_NUMBERS = 500_000_000
"""Forecasts and bounds that one call returns."""
MAX_ABSENT_STEPS = 200_000_000
"""Steps without a row, over all series."""
MAX_PERIODS = 20_000_000
"""That `freq` cuts the span of a table into."""
MAX_STRETCH = 100
"""Steps per row of one series, once it spans `LONG_SPAN` steps."""
LONG_SPAN = 1_000_000
MAX_COVARIATES = 1_000
MAX_CATEGORIES = 32
"""Categories of one covariate that get a column of their own."""
MAX_COVARIATE_NUMBERS = 500_000_000
"""Steps times encoded columns that are laid out at once."""
MAX_SHEET_CELLS = 30_000_000
"""From a sheet's first cell to its last row and column with a value."""
MAX_WORKBOOK_BYTES = 2_000_000_000
"""Once unpacked."""
MAX_TRAINING_SERIES = 10_000
MAX_TRAINING_VALUES, MOST_VALUES_COUNTED = 2_000_000, 20_000
"""In all, and of each series: a longer one is mostly learnt from by its latest values."""
MAX_TRAINING_ROWS = 20_000_000
"""The training sample stops growing at any of these. Every series is forecast all the same."""
