from hypothesis import given
from hypothesis import strategies as st

from fixbase.kb.text.lookup import Lookup, packed_lookup


@given(st.dictionaries(st.text(), st.text(), max_size=60), st.text())
def test_a_lookup_answers_as_its_dict_does(table, other):
    lookup = Lookup(packed_lookup(table))
    for key in [*table, *(key[1:] for key in table), other]:
        assert lookup.get(key) == table.get(key)
