import os

import pytest

from gateway.config.errors import ConfigError
from gateway.config.home import Home, locate_home


def test_a_profile_is_a_folder_inside_the_home(bot):
    work = locate_home(" Work ")
    assert work == Home(bot.path / "profiles/work", "work")
    assert locate_home() == locate_home("default") == bot
    work.prepare()
    assert work.path.stat().st_mode & 0o777 == 0o700
    assert (bot.others(), work.others()) == ([work], [bot])


@pytest.mark.parametrize("name", ["..", "a/b", "-x", "x" * 33, "é"])
def test_a_profile_cannot_name_another_folder(name):
    with pytest.raises(ConfigError, match="cannot name a profile"):
        locate_home(name)


@pytest.mark.parametrize("inside", ["", "below"])
def test_an_unusable_home_is_named(tmp_path, inside):
    (tmp_path / "file").touch()
    with pytest.raises(ConfigError, match=f"Cannot write to {tmp_path}/file"):
        Home(tmp_path / "file" / inside).prepare()


def test_workers_share_a_home_and_a_restore_does_not(bot):
    running = pytest.raises(ConfigError, match="Stop it first")
    with bot.occupied(), bot.occupied(), running, bot.occupied(alone=True):
        pass
    restoring = pytest.raises(ConfigError, match="being restored")
    with bot.occupied(alone=True), restoring, bot.occupied():
        pass


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_root_keeps_out_of_another_users_home(bot):
    with bot.occupied():
        bot.refuse_root()
    os.chown(bot.path / ".run.lock", 10001, 10001)
    with pytest.raises(ConfigError, match="runs as user 10001"):
        bot.refuse_root()
