"""Models that turn a panel of histories into forecasts with quantiles."""
