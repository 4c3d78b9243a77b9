"""The one fit `sequence`, and the `model` that it leaves: any model, with its outliers set aside,
its intervals calibrated and its bounds applied.
"""
