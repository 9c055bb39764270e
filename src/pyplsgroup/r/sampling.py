"""R's `set.seed` and `sample`, so that a seed gives R's folds."""

import numpy as np

from ..errors import check_count

STATE_WORDS = 624
DISCARDED_WORDS = 51


def _seeded(seed: int) -> np.random.MT19937:
    """R fills the Mersenne Twister's state from a linear congruential generator."""
    word, words = check_count("setseed", seed, 1 - 2**31, 2**31 - 1), []
    for _ in range(DISCARDED_WORDS + STATE_WORDS):
        word = (69069 * word + 1) % 2**32
        words.append(word)
    key = np.array(words[DISCARDED_WORDS:], np.uint32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": key, "pos": STATE_WORDS}}
    return twister


def _index_below(limit: int, twister: np.random.MT19937) -> int:
    """By rejection, from the top 16 bits of as many words as it takes."""
    bits = (limit - 1).bit_length()
    while True:
        index = 0
        for _ in range(bits // 16 + 1):
            index = index * 2**16 + int(twister.random_raw()) // 2**16
        index %= 2**bits
        if index < limit:
            return index


def sample(n: int, seed: int) -> np.ndarray:
    """`set.seed(seed); sample(1:n)`, as in R 3.6 and later."""
    twister = _seeded(seed)
    left, drawn = list(range(1, n + 1)), []
    while left:
        index = _index_below(len(left), twister)
        drawn.append(left[index])
        left[index] = left[-1]
        left.pop()
    return np.array(drawn)
