"""Nodes to records, and back."""

from typing import Any

from llama_index.core.schema import (
    BaseNode,
    Document,
    ImageNode,
    IndexNode,
    MediaResource,
    MetadataMode,
    Node,
    TextNode,
)

from textmemory import Draft, InvalidInputError, Record

SOURCE_FIELD = "@extra.ref_doc_id"

_TYPES: dict[str, type[BaseNode]] = {kind.class_name(): kind for kind in (Node, ImageNode, IndexNode)}
_ON_THE_RECORD = {"id_", "text", "text_resource", "metadata", "embedding"}


def as_draft(node: BaseNode) -> Draft:
    """A document with the node's text, metadata and vector. The rest of the node goes in `extra`."""
    if not isinstance(node, BaseNode):
        raise InvalidInputError(f"add takes a list of LlamaIndex nodes, and was given a {type(node).__name__}.")
    text, embedded = node.get_content(MetadataMode.NONE), node.get_content(MetadataMode.EMBED)
    return Draft(
        id=node.node_id,
        text=text,
        origin="document",
        metadata=node.metadata,
        vector=node.embedding,
        embedded=None if embedded == text else [embedded],  # so that `reembed` reads what LlamaIndex did
        extra={"ref_doc_id": _source_id(node), "node_type": node.class_name(), "node": _other_fields(node)},
    )


def as_node(record: Record) -> BaseNode:
    """The node that was stored, without its vector. A record from elsewhere is a plain `TextNode`."""
    kind = _TYPES.get(record.extra.get("node_type", ""), TextNode)
    node = kind.from_dict({**record.extra.get("node", {}), "id_": record.id, "metadata": dict(record.metadata)})
    if record.text:
        node.set_content(record.text)
    return node


def _source_id(node: BaseNode) -> str | None:
    if node.source_node:
        return node.source_node.node_id
    return node.node_id if isinstance(node, Document) else None


def _other_fields(node: BaseNode) -> dict[str, Any]:
    try:
        fields = node.model_dump(mode="json", exclude={*_ON_THE_RECORD, "relationships"}, exclude_defaults=True)
    except ValueError as error:
        raise InvalidInputError(f"The node {node.node_id!r} has a field that is not JSON: {error}") from error
    fields.pop("text", None)  # a Document adds it regardless
    for name, value in node:
        if name in fields and isinstance(value, MediaResource) and value.data:
            fields[name]["data"] = value.data.decode()  # base64, which LlamaIndex leaves out of a dump
    # Related nodes carry copies of the user's metadata. These stay as they are, for the core to check.
    related = node.model_dump(include={"relationships"})["relationships"]
    return {**fields, "relationships": related}
