import pytest

CURRENCY = "EUR"


@pytest.fixture
def currency():
    return CURRENCY


@pytest.fixture(scope="session")
def stock():
    from shop.stock import opening_stock

    return opening_stock()
