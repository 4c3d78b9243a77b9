"""The member that learned from simulated series, and goes on learning from real ones."""

from skly.models.pretrained.member import Pretrained
from skly.models.pretrained.weights import shipped_network

__all__ = ["Pretrained", "shipped_network"]
