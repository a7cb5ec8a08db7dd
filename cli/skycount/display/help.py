"""Plain help in sections. Rich's help takes longer to import than all the rest, and reads brackets as markup."""

import inspect
from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

SECTIONS = {
    "Count": ("demo", "count", "inspect", "simulate"),
    "On the aircraft": ("fly", "reconcile", "screen", "doctor"),
    "On the ground": ("serve", "account", "token", "enrol", "worker", "backup", "restore"),
    "Surveys": ("plan", "estimate", "report", "export"),
    "Programmes": ("import", "compare", "programme", "trend"),
    "Models": ("models", "detect", "train", "learn", "evaluate"),
}


class Commands(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        listed = {name for names in SECTIONS.values() for name in names}
        sections = SECTIONS | {"More": tuple(name for name in self.commands if name not in listed)}
        width = max(map(len, self.commands))
        for title, names in sections.items():
            rows = [(name.ljust(width), self._summary(name)) for name in names if name in self.commands]
            _write_section(formatter, title, rows)

    def _summary(self, name: str) -> str:
        return inspect.cleandoc(self.commands[name].help or "").partition("\n\n")[0]


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, {"Arguments": [], "Options": []})
        for parameter in self.get_params(ctx):
            if row := parameter.get_help_record(ctx):
                usual = "Arguments" if parameter.param_type_name == "argument" else "Options"
                sections[getattr(parameter, "rich_help_panel", None) or usual].append(row)
        for title, rows in sections.items():
            _write_section(formatter, title, rows)


def _write_section(formatter: Any, title: str, rows: list[tuple[str, str]]) -> None:
    if rows:
        with formatter.section(title):
            formatter.write_dl(rows, col_max=26)
