"""The member that learned from simulated series, and goes on learning from real ones."""

from skly.models.pretrained.member import FineTuned, Pretrained
from skly.models.pretrained.weights import shipped_network

__all__ = ["FineTuned", "Pretrained", "shipped_network"]
