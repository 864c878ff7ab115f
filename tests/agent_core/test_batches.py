from hypothesis import given
from hypothesis import strategies as st

from agent_core.batches import in_batches


@given(st.lists(st.integers()), st.integers(1, 5))
def test_batches_keep_every_item_in_order_and_only_the_last_is_short(items, size):
    batches = list(in_batches(items, size))
    assert [item for batch in batches for item in batch] == items
    assert all(len(batch) == size for batch in batches[:-1])
    assert all(1 <= len(batch) <= size for batch in batches)
