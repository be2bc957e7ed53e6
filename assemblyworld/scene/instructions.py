"""The task in words."""

_TASK = """\
The scene holds the rigid parts of one object, lying scattered. Assemble the object by \
changing their poses with the tools. It may stand anywhere and face any way, and parts of the same \
shape may change places. {reference}

Z is up, angles are degrees and quaternions are [w, x, y, z]. Every pose is relative to where its \
part lay in the scatter, so a position does not say where the part is: look with capture_scene. \
To turn a part where it lies, give a pivot inside it. Nothing falls, collides or snaps into place.

A joint that looks closed from one side may be open from another. Check each from several \
viewpoints and correct it, and make sure at the end that no part is left over. {rules}"""

_RULES = """\
Use these tools alone. You may stop at any time: the state that you leave is what is scored.

End with a JSON object that has "status" ("completed", "partial" or "unable"), "summary", \
"checked_connections" and "uncertainties". Say plainly what you are unsure of."""

_REFERENCES = {
    "none": "There is no picture of the result, so work it out from the shapes.",
    "final-image": "Page 1 of read_manual_page shows the finished object.",
    "manualbook": "Pages 1 to {pages} of read_manual_page show how it is put together.",
}


def instructions(mode: str, pages: int) -> str:
    return _TASK.format(reference=_REFERENCES[mode].format(pages=pages), rules=_RULES)


def with_rules(instruction: str) -> str:
    """A task's own text, and then what every task asks for, as the original's runner adds it."""
    return f"{instruction.rstrip()}\n\n{_RULES}"
