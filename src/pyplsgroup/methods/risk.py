"""PLS of a time to an event, and of a binary outcome, for one block of X or several."""

from dataclasses import dataclass

from ..model.options import BlockLogisticOptions, BlockOptions, LogisticOptions
from ..responses.base import Response
from ..responses.outcomes import Binomial, Survival
from .multiblock.method import Multiblock
from .pls import Predicting


class Cox(Predicting):
    name = "PLSCox"
    outcome = "cox"
    response = Survival()


@dataclass(frozen=True, eq=False)
class Logistic(Predicting):
    options: LogisticOptions
    name = "PLSLogistic"
    outcome = "binomial"
    options_type = LogisticOptions

    @property
    def response(self) -> Response:
        return Binomial(event=self.options.event, threshold=self.options.threshold)


class BlockCox(Multiblock):
    name = "BlockPLSCox"
    outcome = "cox"
    response = Survival()
    options_type = BlockOptions
    block_type = Cox


class BlockLogistic(Multiblock):
    name = "BlockPLSLogistic"
    outcome = "binomial"
    options_type = BlockLogisticOptions
    block_type = Logistic

    @property
    def response(self) -> Response:
        return self.for_block(None).response
