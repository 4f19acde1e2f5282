import pytest


@pytest.fixture(scope="module", params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def backend(request):
    """For a whole module, since Hypothesis refuses a fixture that is made anew for each test."""
    return request.param
