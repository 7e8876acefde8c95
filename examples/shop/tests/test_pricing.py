import pytest
from shop.pricing import discounted, shipping


def test_unknown_code_is_refused():
    with pytest.raises(KeyError, match="NOPE"):
        discounted(1000, "NOPE")


@pytest.mark.parametrize(("cents", "fee"), [(100, 490), (9000, 0)])
def test_shipping(cents, fee):
    assert shipping(cents) == fee
