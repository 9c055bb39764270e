"""What an attention model leans on."""

import numpy as np
import pandas as pd

from ..data.chunks import map_rows
from ..errors import PLSError
from ..trained.network import AttentionSolution
from .model import Model, NewData


def attends(model: Model) -> bool:
    return model.solution.holds_rows


def attention_weights(model: Model, data: NewData) -> pd.DataFrame:
    """New rows by stored training samples."""
    solution = model.solution
    if not isinstance(solution, AttentionSolution):
        raise PLSError(f"Only attention PLS has attention weights, and this is {model.method.label}.")
    if not attends(model):
        raise PLSError("The model was fitted with attention=none.")
    block = model.x_block(data)
    weights = np.asarray(map_rows(solution.attention, block, model.method.execution))
    return pd.DataFrame(weights, block.sample_names(), pd.Index(solution.context_names, name="training sample"))
