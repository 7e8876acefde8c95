PERCENT_OFF = {"WELCOME": 10, "STAFF": 25}
FREE_SHIPPING_FROM = 5000


def discounted(cents: int, code: str) -> int:
    if code not in PERCENT_OFF:
        raise KeyError(f"unknown code {code}")
    return cents * (100 - PERCENT_OFF[code]) // 100


def shipping(cents: int) -> int:
    if cents >= FREE_SHIPPING_FROM:
        return 0
    return 490
