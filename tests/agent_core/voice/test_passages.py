from hypothesis import given
from hypothesis import strategies as st

from agent_core.voice.passages import LONGEST, passages

STRETCHES = st.lists(st.tuples(st.sampled_from([0.0, 0.4, 0.9]), st.integers(1, 700)), max_size=5)


@given(STRETCHES)
def test_all_speech_is_heard_once_in_order_and_silence_alone_never(stretches):
    likelihoods = [level for level, length in stretches for _ in range(length)]
    speech = {index for index, level in enumerate(likelihoods) if level > 0.5}
    found = passages(likelihoods)
    assert [index for passage in found for index in passage if index in speech] == sorted(speech)
    assert all(len(passage) <= LONGEST and speech & set(passage) for passage in found)


def test_long_speech_is_cut_in_a_pause():
    first, second = passages([0.9] * 400 + [0.1] * 6 + [0.9] * 400)
    assert (first[-1], second[0]) == (402, 403)
