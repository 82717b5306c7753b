"""The stock example names, and the other names of the second run."""

import random
import re
from dataclasses import dataclass, field

OTHER_NAMES = {
    "acme": ["northwind", "globex", "initech", "contoso", "bluefin", "tessera"],
    "billing": ["storefront", "analytics", "inventory", "dashboard", "crawler", "payroll"],
    "orders": ["invoices", "tickets", "shipments", "articles", "bookings", "sensors"],
    "widget": ["coupon", "ledger", "avatar", "sprocket", "banner", "playlist"],
    "gadget": ["mailer", "turbine", "catalog", "beacon", "notifier", "thumbnail"],
    "alice": ["marco", "priya", "jsmith", "kenji", "olga", "tomasz"],
}
OTHER_FOLDERS = ["src", "projects", "dev/repos", "Documents/code", "workspace"]


@dataclass(frozen=True)
class Names:
    swaps: dict[str, str] = field(default_factory=dict)
    parent: str = ""

    @classmethod
    def other(cls, seed: str) -> "Names":
        chance = random.Random(seed)
        chosen = {stock: chance.choice(others) for stock, others in OTHER_NAMES.items()}
        cases = (str.lower, str.capitalize, str.upper)
        swaps = {case(stock): case(other) for stock, other in chosen.items() for case in cases}
        return cls(swaps, chance.choice(OTHER_FOLDERS))

    def swap(self, text: str) -> str:
        return re.sub("|".join(self.swaps), lambda word: self.swaps[word[0]], text) if self.swaps else text

    @property
    def user(self) -> str:
        return self.swap("alice")

    @property
    def project(self) -> str:
        """The folder that the commands run in, from the home folder."""
        return f"{self.parent}/{self.swap('billing')}".lstrip("/")
