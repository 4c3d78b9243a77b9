"""The edge of the forecaster: users' tables are read here once, and results written in kind."""
