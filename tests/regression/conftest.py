import pytest
from regression.made_up import survey

import binstan


@pytest.fixture(scope="session")
def pooled():
    return binstan.fit(survey(), "poisson", formula="~ age + sex + (1 | region)")
