"""How often each method beats each other one on the same example."""

from collections.abc import Iterable, Mapping

import numpy as np


class WinRates:
    """Shares from 0 to 1, where a tie counts half and 0.5 is parity."""

    def __init__(self, methods: Iterable[str]) -> None:
        self.methods = tuple(methods)
        self._wins, self._contests = np.zeros((2, len(self.methods), len(self.methods)))

    def update(self, errors: Mapping[str, float]) -> None:
        """Counts one example. A method whose error is NaN or absent sits it out."""
        rivals = np.array([errors.get(method, np.nan) for method in self.methods])
        own = rivals[:, None]
        self._wins += (own < rivals) + 0.5 * (own == rivals)
        self._contests += ~np.isnan(own) & ~np.isnan(rivals)

    def result(self) -> dict[str, dict[str, float]]:
        """Each method's rate against every other method that it has met."""
        return {
            method: {
                rival: float(self._wins[row, column] / self._contests[row, column])
                for column, rival in enumerate(self.methods)
                if column != row and self._contests[row, column]
            }
            for row, method in enumerate(self.methods)
        }
