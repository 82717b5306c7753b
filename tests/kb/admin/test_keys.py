import pytest

from fixbase.kb.exceptions import InputError, NotFoundError


def test_a_key_works_until_it_is_revoked(kb):
    assert not kb.keys.exist()
    token = kb.keys.create("ada", "editor", ["default"])
    key = kb.keys.authenticate(token)
    assert (key.name, key.role, key.collections) == ("ada", "editor", ["default"])
    kb.keys.revoke("ada")
    assert kb.keys.authenticate(token) is None
    assert kb.keys.exist(), "revoking the last key must not open the server"
    assert kb.keys.authenticate(kb.keys.create("ada", "reader")).role == "reader"


def test_the_key_itself_is_not_stored(kb):
    token = kb.keys.create("ada", "admin")
    assert all(token.encode() not in path.read_bytes() for path in kb.folder.glob("fixbase.db*"))


@pytest.mark.parametrize("token", ["", "fxb_", "\0", "\ud800"])
def test_other_strings_are_no_keys(kb, token):
    kb.keys.create("ada", "admin")
    assert kb.keys.authenticate(token) is None


def test_bad_requests_are_explained(kb):
    kb.keys.create("ada", "reader")
    with pytest.raises(InputError, match="exists"):
        kb.keys.create("ada", "admin")
    with pytest.raises(InputError, match="no role"):
        kb.keys.create("bob", "owner")
    with pytest.raises(InputError, match="cannot name a collection"):
        kb.keys.create("bob", "reader", ["*"])
    with pytest.raises(NotFoundError):
        kb.keys.revoke("bob")
