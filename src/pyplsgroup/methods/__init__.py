"""The built-in methods. Importing them enters each in `METHODS`."""

from ..model.method import METHODS as METHODS
from . import gradient as gradient
from . import multiblock as multiblock
from . import pls as pls
from . import risk as risk
from .attention import method as method
