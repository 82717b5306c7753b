"""From what the provider says about a person to their name, role and collections."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fixbase.api.http.sessions import pack, unpack
from fixbase.api.http.settings import EMAIL, EVERY, ServerSettings
from fixbase.kb.admin.keys import ROLES, Role
from fixbase.kb.text.strings import digest

GOOGLE = "https://accounts.google.com"

Claims = Mapping[str, Any]

_MAX_NAME = 100
_MAX_GROUPS_SHOWN = 20


class NotAdmittedError(Exception):
    """The provider knows the person, but the settings give them no access. The message is for that person."""


@dataclass(frozen=True)
class Account:
    identity: str  # a digest of `iss` and `sub`, the only claims that never change hands
    name: str
    email: str | None  # only one that the provider has verified
    groups: list[str] | None  # None if the provider sent no such claim
    groups_withheld: bool = False

    @classmethod
    def of(cls, sources: Sequence[Claims], groups_claim: str) -> "Account":
        """`sources` are the ID token's claims, then those of the userinfo endpoint.

        People often choose their own user name, so it gets a mark that tells namesakes apart: `ada #3f9c1b`.
        """
        token = sources[0]
        identity = digest(str(token["iss"]), str(token["sub"]))
        email = next(filter(None, (_verified_email(claims, token) for claims in sources)), None)
        names = (_line(claims.get(kind)) for kind in ("preferred_username", "name", "email") for claims in sources)
        name = email or f"{next(filter(None, names), 'someone')} #{identity[:6]}"
        found = (groups_in(claims, groups_claim) for claims in sources)
        groups = next((each for each in found if each is not None), None)
        elsewhere = token.get("_claim_names")  # Entra ID's stand-in for more than 200 groups
        is_withheld = groups is None and isinstance(elsewhere, dict) and groups_claim in elsewhere
        return cls(identity, name, email, groups, is_withheld)

    def is_in(self, who: str) -> bool:
        """`who` is a group, `email:ADDRESS` or `*`."""
        if who.startswith(EMAIL):
            return self.email == who.removeprefix(EMAIL).strip().lower()
        return who == EVERY or who in (self.groups or ())


@dataclass(frozen=True)
class Member:
    identity: str
    name: str
    role: Role
    collections: list[str] | None


class Membership:
    """The settings' rules on who gets in, and as what."""

    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._collections = list(dict.fromkeys(name for _, name in settings.oidc_collections))
        secret = settings.oidc_client_secret.get_secret_value() if settings.oidc_client_secret else ""
        rules = settings.model_dump_json(include={name for name in ServerSettings.model_fields if "oidc_" in name})
        # Sessions are signed for these settings, so none outlives the rules that granted it.
        self.purpose = f"member:{digest(rules, secret)}"

    def admit(self, account: Account) -> Member:
        """The highest role of all the person's groups, in the collections of all their groups."""
        settings = self._settings
        self._check_domain(account)
        roles = [role for who, role in settings.oidc_roles if account.is_in(who)]
        if not roles:
            raise NotAdmittedError(f"This account has no role in FIXBASE_OIDC_ROLES. {self._about_groups(account)}")
        names = list(dict.fromkeys(name for who, name in settings.oidc_collections if account.is_in(who)))
        if settings.oidc_collections and not names:
            lack = "This account has no collection in FIXBASE_OIDC_COLLECTIONS."
            raise NotAdmittedError(f"{lack} {self._about_groups(account)}")
        collections = None if EVERY in names or not names else names
        return Member(account.identity, account.name, max(roles, key=ROLES.index), collections)

    def to_cookie(self, member: Member) -> str:
        """Collections go by their number in the settings, so that hundreds of them fit a cookie."""
        numbers = [self._collections.index(name) for name in member.collections or ()]
        return pack([member.identity, member.name, member.role, numbers])

    def from_cookie(self, content: str) -> Member:
        identity, name, role, numbers = unpack(content)
        return Member(identity, name, role, [self._collections[number] for number in numbers] or None)

    def _check_domain(self, account: Account) -> None:
        if not (domains := self._settings.oidc_domains):
            return
        if not account.email:
            raise NotAdmittedError("This server needs a verified e-mail address, and the provider vouches for none.")
        if (domain := account.email.rpartition("@")[2]) not in domains:
            raise NotAdmittedError(f"Addresses at {domain} are not in FIXBASE_OIDC_DOMAINS.")

    def _about_groups(self, account: Account) -> str:
        if account.groups_withheld:
            return (
                "It is in so many groups that the provider left them all out. The provider must send only the "
                "groups that are assigned to this application, or its app roles."
            )
        if account.groups is None:
            return (
                f"The provider sent no “{self._settings.oidc_groups_claim}” claim: the account is in no group, "
                "or FIXBASE_OIDC_GROUPS_CLAIM or FIXBASE_OIDC_SCOPES does not fit the provider."
            )
        shown = ", ".join(map(_line, account.groups[:_MAX_GROUPS_SHOWN]))
        more = len(account.groups) - _MAX_GROUPS_SHOWN
        return f"Its groups are: {shown}{f' and {more} more' if more > 0 else ''}." if shown else "It is in no group."


def groups_in(claims: Claims, name: str) -> list[str] | None:
    """`realm_access.roles` finds `{"realm_access": {"roles": ["a"]}}`, and gives `["a"]`.

    A claim's own name may hold dots, as `https://example.com/groups` does. Its value may be a list, one name, or an
    object whose keys are the names.
    """
    value = claims.get(name)
    if isinstance(value, list | dict | str | int):
        return [str(each) for each in (value if isinstance(value, list | dict) else [value])]
    for outer, inner in claims.items():
        if name.startswith(f"{outer}.") and isinstance(inner, dict):
            return groups_in(inner, name.removeprefix(f"{outer}."))
    return None


def _verified_email(claims: Claims, token: Claims) -> str | None:
    email = claims.get("email")
    if not isinstance(email, str) or str(claims.get("email_verified")).lower() != "true":  # some send it as text
        return None
    # A private Google account keeps a work address after its owner has left. Only a managed one has `hd`.
    if token["iss"] == GOOGLE and not token.get("hd") and not email.endswith("@gmail.com"):
        return None
    # Lower case must not turn another address into a listed one, as it would with the Kelvin sign for K.
    is_plain = "@" in email and email.isprintable() and len(email) <= 254 and email.lower().upper() == email.upper()
    return email.lower() if is_plain else None


def _line(value: Any) -> str:
    words = ("".join(filter(str.isprintable, word)) for word in (value.split() if isinstance(value, str) else ()))
    return " ".join(filter(None, words))[:_MAX_NAME]
