from gateway.importers.hermes import ledger
from gateway.importers.hermes.message_text import MessageText


def test_ids_are_those_that_the_first_release_made():
    content = MessageText('it\'s "é"\n明', speaker_name="Zoë", speaker_id="55")
    key = ledger.message_key("s1", role="user", at=1700000000.5, content=content)
    assert key == "hermes:bb60019120cc1d7f8227054bc9152180"
    assert ledger.notes_session_id("telegram:101") == "718010f7bbc7b1ac2e5bc918310d5172"
    assert ledger.batch_session_id("hermes:abc") == "2442cf0314193489db621e92a73c6e0c"
