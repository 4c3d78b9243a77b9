"""Compiled training: arrays in, arrays out."""
