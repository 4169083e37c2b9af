"""The user's `before_store` hook."""

from collections.abc import Sequence

from textmemory.errors import InvalidInputError
from textmemory.language.claims import Skipped
from textmemory.records import Record
from textmemory.scope import Scope
from textmemory.support import checks
from textmemory.write.fields import EDITABLE, checked_fields


def screened(scope: Scope, records: Sequence[Record], skipped: list[Skipped]) -> list[Record]:
    """The records as the hook has edited them, without those that it cancelled."""
    hook = scope.options.before_store
    if hook is None or not records:
        return list(records)
    given = {record.id: record for record in records}
    returned = hook([record.model_copy(deep=True) for record in records])
    kept = {}
    for edited in checks.many(returned, "What before_store returns"):
        if not isinstance(edited, Record) or edited.id not in given:
            raise InvalidInputError(
                "before_store must return some of the records that it was given, or copies of them made with "
                f"model_copy(update=...), not {checks.brief(edited)}."
            )
        if not isinstance(edited.text, str) or edited.text.strip():
            fields = checked_fields({name: getattr(edited, name) for name in EDITABLE})
            fields["speaker"] = checks.optional(checks.name, edited.speaker, "speaker")
            kept[edited.id] = given[edited.id].model_copy(update=fields)
    skipped += [Skipped("cancelled by before_store", "", id) for id in given if id not in kept]
    return [kept[id] for id in given if id in kept]
