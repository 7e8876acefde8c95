from shop.pricing import discounted, shipping


class Cart:
    def __init__(self) -> None:
        self.items: dict[str, tuple[int, int]] = {}

    def add(self, name: str, cents: int, quantity: int = 1) -> None:
        if quantity < 1:
            raise ValueError("quantity must be at least 1")
        _, earlier = self.items.get(name, (cents, 0))
        self.items[name] = (cents, earlier + quantity)

    def remove(self, name: str) -> None:
        del self.items[name]

    def subtotal(self) -> int:
        return sum(cents * count for cents, count in self.items.values())

    def total(self, code: str = "") -> int:
        cents = self.subtotal()
        if code:
            cents = discounted(cents, code)
        return cents + shipping(cents)

    def receipt(self) -> str:
        rows = [f"{count} x {name}" for name, (_, count) in self.items.items()]
        return "\n".join(rows)
