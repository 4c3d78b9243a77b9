"""From users' tables to regular steps and a `Panel`, and from forecasts back to tables."""
