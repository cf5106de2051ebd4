from hypothesis import given
from hypothesis import strategies as st

from evalstream.model.transcript import Part, pair_results


@given(st.lists(st.tuples(st.sampled_from(["call", "result"]), st.sampled_from(["", "a", "b"])), max_size=12))
def test_a_result_answers_the_nearest_unanswered_call_of_its_id_or_else_the_oldest(written):
    expected, waiting = {}, []
    for index, (kind, call_id) in enumerate(written):
        if kind == "call":
            waiting.append(index)
        elif waiting:
            same = [call for call in waiting if call_id and written[call][1] == call_id]
            expected[index] = same[-1] if same else waiting[0]
            waiting.remove(expected[index])
    assert pair_results([Part(1, kind, call_id=call_id) for kind, call_id in written]) == expected
