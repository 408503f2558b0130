import numpy as np
import pytest

from tests.hiding import outcomes, random_families


@pytest.mark.parametrize("family", random_families(np.random.default_rng(0))[:8], ids=lambda d: type(d).__name__)
@pytest.mark.parametrize("hook", ["pdf", "logpdf", "cdf", "logcdf", "sf", "logsf", "ppf", "isf"])
def test_every_answer_is_right_or_refused_by_design(family, hook):
    assert [text for outcome, text in outcomes(family, hook) if outcome in ("wrong", "raised")] == []
