"""Texts and JSON values glued together from the samples."""

from hypothesis import strategies as st

from tests.sensitive.samples import FINDS, NEAR_MISSES

MARKED = [(kind, marked) for kind, texts in FINDS.items() for marked in texts]


def unmarked(marked):
    return marked.replace("«", "").replace("»", "")


PIECES = [piece for _, marked in MARKED for piece in marked.replace("»", "«").split("«")]
GLUE = [*" \n\t\x01\x08\"'\\:=-.,é1a", "\\n", '\\"', "%20", "password", "ssn", "phone", "order "]
texts = st.lists(
    st.one_of(*map(st.sampled_from, [PIECES, [unmarked(marked) for _, marked in MARKED], GLUE, NEAR_MISSES])),
    max_size=5,
).map("".join)
keys = st.sampled_from(["password", "apiKey", "ssn", "phone", "order_id", "token", "note"]) | texts
values = st.recursive(
    texts | st.sampled_from([4111111111111111, -4111111111111111, 123456789, 4155550132, 1.5, True, None]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(keys, inner, max_size=3),
    max_leaves=3,
)
