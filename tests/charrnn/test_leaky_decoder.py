import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from grader.assignments.charrnn.toys import leaky_gradient


@given(st.integers(0, 10**6), st.integers(1, 9), st.integers(1, 3))
def test_the_formula_for_the_gradient_agrees_with_central_differences(seed, length, batch):
    rng = np.random.default_rng(seed)
    weights, chunk = rng.normal(size=(2, 5, 3)), rng.integers(5, size=(length + 1, batch))
    np.testing.assert_allclose(leaky_gradient(weights, chunk), -leaky_gradient(weights, chunk, "uphill"), atol=1e-6)
