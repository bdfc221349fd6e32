"""See whether fits screen their roots, or make them grow from sorted lists."""

from contextlib import contextmanager
from unittest.mock import patch

from hornbeam._fit.training import TrainingSet


@contextmanager
def watching_roots(afterwards=lambda: None):
    """Yield a list that learns of each root whether it is screened, before its tree grows."""
    screen, screened = TrainingSet._screen, []

    def watched(*arguments):
        answer = screen(*arguments)
        screened.append(answer)
        afterwards()
        return answer

    with patch.object(TrainingSet, "_screen", watched):
        yield screened


def without_screen():
    return patch.object(TrainingSet, "_screen", return_value=False)


def fit_screened(case, **params):
    with watching_roots() as screened:
        model = case.fit(**params)
    assert screened and all(screened), f"the roots were to be screened: {screened}"
    return model


def fit_from_lists(case, **params):
    with without_screen():
        return case.fit(**params)
