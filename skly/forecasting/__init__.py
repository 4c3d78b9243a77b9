"""From tables to dated forecasts: tables, calendar, panel, model, and back to tables."""
