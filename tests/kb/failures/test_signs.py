import pytest

from fixbase.kb.failures import signs

SIGNS = {name: sign for name, sign in vars(signs).items() if isinstance(sign, signs.Sign)}


@pytest.mark.parametrize("name", SIGNS)
def test_every_pattern_compiles_and_spares_an_idle_line(name):
    """Patterns compile on first use, so a broken one could hide until a user met its word."""
    for word in SIGNS[name]._anywhere:
        assert SIGNS[name].find(f"the quiet{word}") != 0
