"""SOAP (Vyas and others, 2024): Adam in the eigenbasis of each layer's gradient covariances.

The network's inputs are nearly collinear, which slows plain Adam.
"""

import numpy as np

MOMENTUM, MEMORY, REFRESH = 0.95, 0.99, 40


class Soap:
    """The optimiser of one matrix."""

    def __init__(self, shape):
        self.mean, self.squares = np.zeros((2, *shape), np.float32)
        self.covariances = [np.zeros((size, size), np.float32) for size in shape]
        self.bases, self.count = None, 0

    def direction(self, gradient):
        self.count += 1
        if self.count % 4 == 1:
            for covariance, rows in zip(self.covariances, (gradient, gradient.T), strict=True):
                covariance += 0.03 * (rows @ rows.T - covariance)
        if self.bases is None:
            self.bases = [np.linalg.eigh(each)[1][:, ::-1].copy() for each in self.covariances]
        elif self.count % REFRESH == 0 or self.count < REFRESH:
            self._refresh()
        left, right = self.bases
        rotated = left.T @ gradient @ right
        self.mean += (1 - MOMENTUM) * (rotated - self.mean)
        self.squares += (1 - MEMORY) * (rotated * rotated - self.squares)
        correction = (1 - MEMORY**self.count) ** 0.5 / (1 - MOMENTUM**self.count)
        return left @ (correction * self.mean / (np.sqrt(self.squares) + 1e-8)) @ right.T

    def _refresh(self):
        """One step of the power iteration, with the moments carried over."""
        mean = self.bases[0] @ self.mean @ self.bases[1].T
        for axis, covariance in enumerate(self.covariances):
            product = covariance @ self.bases[axis]
            order = np.argsort(-(product * self.bases[axis]).sum(axis=0))
            self.squares = self.squares.take(order, axis)
            self.bases[axis] = np.linalg.qr(product[:, order])[0]
        self.mean = self.bases[0].T @ mean @ self.bases[1]
