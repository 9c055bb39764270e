"""R's `set.seed` and `sample`, so that a seed gives R's folds."""

import numpy as np

from ..errors import check_count


def sample(n: int, seed: int) -> np.ndarray:
    """`set.seed(seed); sample(1:n)`, as in R 3.6 and later."""
    word, words = check_count("setseed", seed, 1 - 2**31, 2**31 - 1), []
    for _ in range(51 + 624):
        words.append(word := (69069 * word + 1) % 2**32)
    twister = np.random.MT19937()
    twister.state = {"bit_generator": "MT19937", "state": {"key": np.array(words[51:], np.uint32), "pos": 624}}
    left, drawn = list(range(1, n + 1)), []
    while left:
        bits, index = (len(left) - 1).bit_length(), 0
        for _ in range(bits // 16 + 1):
            index = index << 16 | int(twister.random_raw()) >> 16
        if (index := index % 2**bits) < len(left):
            drawn.append(left[index])
            left[index] = left[-1]
            left.pop()
    return np.array(drawn)
