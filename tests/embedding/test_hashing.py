import os
import subprocess
import sys

import numpy as np
import pytest

from textmemory import HashEmbedder, InvalidInputError


def test_it_matches_stems_and_drops_stop_words():
    query, same, other = HashEmbedder().embed(["Where are the kayaks?", "a kayak", "Where are the bees?"])
    assert query @ same == pytest.approx(1)
    assert abs(query @ other) < 0.3


def test_every_text_gets_a_unit_vector():
    vectors = HashEmbedder(64).embed(["who is it", "?!", "🍅", "", "記憶"])
    assert vectors.shape == (5, 64)
    assert np.linalg.norm(vectors, axis=1) == pytest.approx(1)
    assert HashEmbedder(64).embed([]).shape == (0, 64)


def test_it_is_the_same_in_every_process():
    text = "Keeps bees and sails on Sundays"
    code = f"import textmemory; print(textmemory.HashEmbedder().embed([{text!r}]).tolist())"
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": "7"}, text=True
    )
    assert printed.strip() == str(HashEmbedder().embed([text]).tolist())


@pytest.mark.parametrize("dimensions", [0, 1.5, "384", 16_001])
def test_a_bad_size_is_refused(dimensions):
    with pytest.raises(InvalidInputError, match="dimensions"):
        HashEmbedder(dimensions)
