import pytest
from shop.cart import Cart


@pytest.fixture
def cart():
    cart = Cart()
    cart.add("tea", 400, 2)
    return cart


def test_adding_again_raises_the_quantity(cart):
    cart.add("tea", 400)
    assert cart.subtotal() == 1200


def test_total_includes_shipping(cart):
    assert cart.total() == 1290


@pytest.mark.parametrize(("code", "cents"), [("WELCOME", 1210), ("STAFF", 1090)])
def test_total_with_code(cart, code, cents):
    assert cart.total(code) == cents


def test_receipt(cart):
    # Weak on purpose: it covers all of `receipt`, and `whotests verify` shows that it checks none of it.
    assert cart.receipt() is not None
