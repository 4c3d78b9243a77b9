"""From rows to one value per step: laid on a calendar, checked, and sampled for training."""
