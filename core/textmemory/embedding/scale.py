"""A model's scale. Unrelated texts have a cosine near 0.05 in one model, and near 0.75 in another."""

from typing import NamedTuple, Self

import numpy as np

from textmemory.support.vectors import Vectors

UNRELATED = (
    "The invoice is due on Friday.",
    "My knee hurts when I climb stairs.",
    "How do volcanoes form?",
    "We painted the hallway green.",
    "The compiler rejects this loop.",
    "Her cousin plays the trumpet.",
    "Which train goes to the airport?",
    "I always burn the rice.",
    "Our goalkeeper was sent off.",
    "Can a landlord keep the deposit?",
    "The puppy chewed a slipper.",
    "I failed my chemistry exam.",
    "Who won the election?",
    "It snowed all night.",
    "That novel has a weak ending.",
    "Please reset my password.",
)

_LEAST_SPREAD, _MOST_SPREAD = 0.01, 0.09


class CosineScale(NamedTuple):
    """The mean and the standard deviation of the cosine between unrelated texts."""

    mean: float = 0.05
    spread: float = 0.07

    @classmethod
    def of(cls, unrelated: Vectors) -> Self:
        cosines = np.einsum("ik,jk->ij", unrelated, unrelated)[np.triu_indices(len(unrelated), 1)]
        if cosines.std() < _LEAST_SPREAD:  # it cannot tell these texts apart, so they say nothing of its scale
            return cls()
        return cls(float(cosines.mean()), min(float(cosines.std()), _MOST_SPREAD))

    def nearness(self, cosine: float) -> float:
        """0 for unrelated texts and 1 for the same text, whatever the model."""
        return (cosine - self.mean) / (1 - self.mean)
