"""The rules of the code's shape that import contracts cannot state."""

import ast
import re
from collections import defaultdict
from pathlib import Path

from agent_core.archive import schema
from agent_core.deletion.stores.registry import STORES

ROOT = Path(__file__).parent.parent
PACKAGES = ("adapters", "agent_core", "common", "gateway")

# A backup copies whole tables, and Hermes's database is not Rapport's.
SQL_OUTSIDE_THE_ARCHIVE = {"gateway/backup/tables.py", "gateway/importers/hermes/state_db.py"}

# These hold ids, hashes and counters, and nothing that anybody said or that was said of them.
IMPERSONAL_TABLES = {
    "admin_code",
    "backfills",
    "chats",
    "collections",
    "erased_accounts",
    "erased_messages",
    "fences",
    "honcho_questions",
    "honcho_workspace",
    "import_ledger",
    "places",
    "pruning_start",
    "search_backlog",
    "undo_marks",
    "withdrawals",
}

_SQL = re.compile(r"\b(SELECT |INSERT INTO |DELETE FROM |UPDATE \w+ SET |PRAGMA )")
_WRITE = re.compile(r"\b(?:INSERT INTO|DELETE FROM|UPDATE) ([a-z_]+)")
_NEW_TABLE = re.compile(r"CREATE (?:VIRTUAL )?TABLE (\w+)")
_DROPPED_TABLE = re.compile(r"DROP TABLE (\w+)")


def source_nodes(kind):
    """Yield each node of one kind in the source, with the path of its file."""
    for package in PACKAGES:
        for path in sorted((ROOT / package).rglob("*.py")):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                if isinstance(node, kind):
                    yield path.relative_to(ROOT).as_posix(), node


def source_strings():
    return [(path, str(node.value)) for path, node in source_nodes(ast.Constant)]


def tables():
    statements = [statement for step in schema.steps("sqlite").values() for statement in step]
    script = "\n".join(statements)
    return set(_NEW_TABLE.findall(script)) - set(_DROPPED_TABLE.findall(script))


def test_sql_is_written_only_in_the_archive():
    with_sql = {path for path, text in source_strings() if _SQL.search(text)}
    outside = {path for path in with_sql if not path.startswith("agent_core/archive/")}
    assert outside == SQL_OUTSIDE_THE_ARCHIVE


def test_each_table_is_written_by_one_module():
    writers = defaultdict(set)
    for path, text in source_strings():
        for table in _WRITE.findall(text):
            writers[table].add(path)
    for path, call in source_nodes(ast.Call):
        if ast.unparse(call.func) == "FullTextTable":
            writers[call.args[0].value].add(path)
    assert {table: writers[table] for table in tables() if len(writers[table]) != 1} == {}


def test_each_table_with_personal_data_has_a_store_that_erases_and_exports_it():
    claimed = [table for store in STORES for table in store.tables]
    assert sorted([*claimed, *IMPERSONAL_TABLES]) == sorted(tables())


def test_a_line_makes_one_assignment():
    crowded = [
        f"{path}:{node.lineno}"
        for path, node in source_nodes(ast.Assign)
        if len(node.targets) > 1
        or (isinstance(node.targets[0], ast.Tuple) and isinstance(node.value, ast.Tuple))
    ]
    assert crowded == []
