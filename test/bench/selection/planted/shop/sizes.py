SIZES = [("s", 1), ("m", 2)]
LARGE = {"l": 3}


def extra_sizes():
    return [("xl", 4)]
