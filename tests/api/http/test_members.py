"""Claims in the shapes that providers give them, and the settings that map them."""

import pytest

from fixbase.api.http.oidc.members import GOOGLE, Account, Membership, NotAdmittedError, groups_in
from fixbase.api.http.settings import ServerSettings
from fixbase.kb.exceptions import InputError

BASE = {"public_url": "https://fixes.example", "oidc_issuer": "https://id.example", "oidc_client_id": "fixbase"}
ADA = {"email": "ada@example.com", "email_verified": True}


def rules(**settings):
    return Membership(ServerSettings.load(**BASE | {f"oidc_{name}": value for name, value in settings.items()}))


def account(token, userinfo=None):
    return Account.of([{"iss": "https://id.example", "sub": "1"} | token, userinfo or {}], "groups")


@pytest.mark.parametrize(
    ("name", "claims", "groups"),
    [
        ("groups", {"groups": "Domain Users"}, ["Domain Users"]),
        ("groups", {"groups": []}, []),
        ("groups", {"groups": None}, None),
        ("https://example.com/groups", {"https://example.com/groups": ["a", 7]}, ["a", "7"]),
        ("resource_access.fixes.example.roles", {"resource_access": {"fixes.example": {"roles": ["a"]}}}, ["a"]),
        ("roles", {"roles": {"a": {"1": "example.com"}}}, ["a"]),
        ("realm_access.roles", {"realm_access": ["roles"]}, None),
    ],
)
def test_where_groups_are_found(name, claims, groups):
    assert groups_in(claims, name) == groups


@pytest.mark.parametrize(
    ("groups", "access"),
    [
        (["staff"], ("reader", ["default"])),
        (["staff", "/shop/On call"], ("editor", ["default", "shop", "pay"])),
        (["staff", "CN=Ops,DC=example"], ("admin", None)),
    ],
)
def test_the_highest_role_counts_in_all_the_collections(groups, access):
    membership = rules(
        roles='{"CN=Ops,DC=example": "admin", "/shop/On call": "editor", "staff": "reader"}',
        collections='{"staff": "default", "/shop/On call": ["shop", "pay"], "CN=Ops,DC=example": "*"}',
    )
    member = membership.admit(account({"groups": groups}))
    assert (member.role, member.collections) == access
    assert membership.from_cookie(membership.to_cookie(member)) == member


def test_hundreds_of_collections_fit_a_cookie():
    membership = rules(roles="*=reader", collections=",".join(f"*=team-{number**9:x}" for number in range(500)))
    assert len(membership.to_cookie(membership.admit(account(ADA)))) < 2000


@pytest.mark.parametrize(
    ("token", "reason"),
    [
        ({"groups": ["Staff", "email:ada@example.com"]}, "no role.* groups are: Staff, email"),
        ({"groups": []}, "in no group"),
        ({}, "sent no “groups” claim"),
        ({"_claim_names": {"groups": "src1"}}, "so many groups"),
        ({"groups": ["temps"]}, "no collection"),
        (ADA | {"email_verified": False}, "no role"),
    ],
)
def test_nobody_gets_in_by_default(token, reason):
    membership = rules(roles="staff=reader,temps=reader,\nemail:ada@example.com=admin,", collections="staff=default")
    with pytest.raises(NotAdmittedError, match=reason):
        membership.admit(account(token))


@pytest.mark.parametrize(
    ("token", "userinfo", "role"),
    [
        (ADA, {}, "editor"),
        ({"email": "BOB@Example.com"}, {"email": "BOB@Example.com", "email_verified": "true"}, "reader"),
        (ADA | {"iss": GOOGLE, "hd": "example.com"}, {}, "editor"),
        (ADA | {"iss": GOOGLE}, ADA, None),
        (ADA | {"email_verified": "false"}, {}, None),
        ({"email": "ada@example.com"}, {"email": "eve@other.example", "email_verified": True}, None),
        (ADA | {"email": "ada@example.com@other.example"}, {}, None),
        (ADA | {"email": "ada@notexample.com"}, {}, None),
        (ADA | {"email": "ada@wor\N{KELVIN SIGN}.example"}, {}, None),
    ],
)
def test_only_a_verified_address_counts(token, userinfo, role):
    membership = rules(roles="*=reader, email:Ada@example.com=editor", domains="@Example.com, work.example")
    if role:
        assert membership.admit(account(token, userinfo)).role == role
    else:
        with pytest.raises(NotAdmittedError, match=r"verified e-mail|FIXBASE_OIDC_DOMAINS"):
            membership.admit(account(token, userinfo))


def test_a_chosen_name_cannot_pass_for_another_persons():
    first, second = (account({"sub": sub, "preferred_username": "ada@example.com\n\u202e"}) for sub in "12")
    assert first.name.startswith("ada@example.com #") and first.name != second.name
    assert first.identity != account({"iss": "https://other.example"}).identity


@pytest.mark.parametrize(
    ("settings", "told"),
    [
        ({}, "also needs FIXBASE_OIDC_ROLES"),
        ({"roles": "staff"}, "GROUP=VALUE"),
        ({"roles": "staff=owner"}, "FIXBASE_OIDC_ROLES is not valid.*'reader'"),
        ({"roles": '{"staff"'}, "FIXBASE_OIDC_ROLES is not valid"),
        ({"roles": "a=reader", "collections": "a=b c"}, "FIXBASE_OIDC_COLLECTIONS.*cannot name a collection"),
        ({"roles": "a=reader", "issuer": "http://id.example"}, "https address"),
    ],
)
def test_a_wrong_setting_is_named(settings, told):
    with pytest.raises(InputError, match=told):
        rules(**settings)
