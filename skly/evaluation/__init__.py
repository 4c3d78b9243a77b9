"""Judging forecasters on the past."""
