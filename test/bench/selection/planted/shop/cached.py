import functools

_zones = None
_fees = {}


def surcharge(zone):
    return 3 if zone == "far" else 1


@functools.cache
def rate(zone):
    return 10 + surcharge(zone)


def zones():
    global _zones
    if _zones is None:
        _zones = load_zones()
    return _zones


def load_zones():
    return ["near", "far"]


def fee(kind):
    if kind not in _fees:
        _fees[kind] = len(kind) * base_fee()
    return _fees[kind]


def base_fee():
    return 2


class Catalogue:
    def __init__(self):
        self._index = None

    def index(self):
        if self._index is None:
            self._index = self.build()
        return self._index

    def build(self):
        return {"tea": 4}


CATALOGUE = Catalogue()
