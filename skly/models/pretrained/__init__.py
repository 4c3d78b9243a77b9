"""The network that ships with skly: as it learnt from simulated series, and fine-tuned."""

from skly.models.pretrained.fine_tuning import FineTuned
from skly.models.pretrained.model import Pretrained

__all__ = ["FineTuned", "Pretrained"]
