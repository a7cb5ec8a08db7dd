"""What `learn` made, and what to do with it."""

from skycount.display import terminal
from skycount.workflows.learning import LearnResult


def show_learnt(result: LearnResult, asked_to_apply: bool | None) -> None:
    marks = ", ".join(f"{count:,} of {name}" for name, count in result.marks.items())
    facts = [("Marks", marks + f"; {result.rejected:,} of rejected things" * bool(result.rejected))]
    facts.append(("Finds", ", ".join(result.species)))
    if result.screener_recall is not None:
        kept = f"{result.screener_recall:.0%} of the animals and {result.screener_empty_share:.0%} of the empty ground"
        facts.append(("Screener", f"keeps {kept}"))
    scale = f"{result.cm_per_px:.3g} cm per pixel" if result.cm_per_px else "unknown: the pictures state no height"
    terminal.print_facts([*facts, ("Scale", scale), ("Written", str(result.model))])
    terminal.say()
    if result.kept_before and result.kept_after:
        rows = [
            (label, *(f"{getattr(one, name):.0%}" for one in (result.kept_before, result.kept_after)))
            for label, name in (("Animals found", "recall"), ("Finds that are right", "precision"), ("F1", "f1"))
        ]
        terminal.print_table(["Held out", "Old model", "New model"], rows)
        terminal.say()
    if result.survey_id is None:
        terminal.say(result.accuracy.advice)
    elif result.applied:
        names = result.counts_before | result.counts
        counts = [(name, result.counts_before.get(name, 0), result.counts.get(name, 0)) for name in names]
        terminal.print_table(["Count", "Before", "Now"], counts, title="Counted again, with every review kept")
    elif asked_to_apply is None:
        terminal.say("The new model did no better, so the survey keeps its own; --apply overrules that.")
    if not result.cm_per_px:
        terminal.note("Every picture will be taken at the taught scale. With --cm-per-px, others are resized to it.")
    terminal.say()
    if result.is_worse:
        terminal.warn(f"{result.model} loses animals or makes more mistakes, so count later flights with the old model")
    else:
        terminal.say("To count a flight with it:")
        terminal.say(f"  skycount count PATH --model {terminal.typed(result.model)}", "bold cyan")
