"""Amounts in cents.

>>> cents(2)
200
"""


def cents(euros):
    """
    >>> cents(3)
    300
    """
    return euros * 100


class Purse:
    """
    >>> Purse().total()
    0
    """

    def total(self):
        """
        >>> Purse().total() + 5
        5
        """
        return 0
