def opening_stock():
    stock = {"tea": 5}
    stock.update(jam=2)
    return stock


def shelves():
    count = 3
    return list(range(count))


def staff():
    return "ann bob".split()  # noqa: SIM905 - a literal to edit
