"""The table of methods, with the built-in ones in it."""

from . import blockfolds as blockfolds
from . import joint as joint
from . import penalised as penalised
from .method import METHODS as METHODS
