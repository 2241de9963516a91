"""Plain SQL, for the few queries that every vote makes. The ORM takes longer to write one of them
than the database takes to answer it."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections, models


def run(sql: str, *values: Any) -> list[tuple[Any, ...]]:
    with connections[DEFAULT_DB_ALIAS].cursor() as cursor:
        cursor.execute(sql, values)
        return cursor.fetchall() if cursor.description else []


def update(instance: models.Model, *names: str) -> None:
    """As `save(update_fields=names)`, without its signals."""
    meta, database = instance._meta, connections[DEFAULT_DB_ALIAS]
    fields: list[Any] = [meta.get_field(name) for name in names]
    values = (
        field.get_db_prep_save(getattr(instance, field.attname), database) for field in fields
    )
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    run(f"UPDATE {meta.db_table} SET {changes} WHERE id = %s", *values, instance.pk)


class Select:
    """Whole rows of several models. `rest` follows FROM, and calls each table by its model's name.

    `lock` follows FOR, on a database that locks rows.
    """

    def __init__(self, kinds: Sequence[type[models.Model]], rest: str, lock: str = "") -> None:
        self.kinds, self.lock = kinds, lock and f" FOR {lock}"
        self.columns = [
            field.get_col(kind._meta.model_name or "")
            for kind in kinds
            for field in kind._meta.concrete_fields
        ]
        listed = ", ".join(f'{column.alias}."{column.target.column}"' for column in self.columns)
        self.sql = f"SELECT {listed} FROM {rest}"

    def __call__(self, *values: object) -> list[list[Any]]:
        database = connections[DEFAULT_DB_ALIAS]
        lock = self.lock if database.features.has_select_for_update else ""
        found = []
        for row in map(list, run(self.sql + lock, *values)):
            for index, convert in _converters(self):
                row[index] = convert(row[index], self.columns[index], database)
            cells = iter(row)
            found.append(
                [
                    kind.from_db(
                        DEFAULT_DB_ALIAS, (), [next(cells) for _ in kind._meta.concrete_fields]
                    )
                    for kind in self.kinds
                ]
            )
        return found


@cache
def _converters(select: Select) -> list[tuple[int, Any]]:
    database = connections[DEFAULT_DB_ALIAS]
    return [
        (index, convert)
        for index, column in enumerate(select.columns)
        for convert in database.ops.get_db_converters(column) + column.get_db_converters(database)
    ]
