from tests.operating import bot, clean_environment  # noqa: F401
