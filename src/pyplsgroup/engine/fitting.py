"""Fitting any method to a study."""

from ..data.study import Study, check_enough
from .blocks import Blocks
from .blocktask import BlockTask
from .method import Method
from .model import Model
from .task import Task


def task_for(method: Method, study: Study) -> Task:
    """For a study that `method.study_of` gave."""
    return (BlockTask if isinstance(method, Blocks) else Task).of(method, study)


def fit(method: Method, study: Study) -> Model:
    """Likewise."""
    check_enough(len(study), study.classes, study.y.name)
    return task_for(method, study).fit()
