"""A provider written straight against the WIT, with no SDK: `memo_file` keeps text in a file."""

import os
from typing import NoReturn

from componentize_py_types import Err
from wit_world import exports
from wit_world.exports.lifecycle import ImportId, ImportId_Id, Lease, Object, Planned, Stored
from wit_world.imports import files, host, schema
from wit_world.imports.schema import FieldTraits
from wit_world.imports.values import Step, Step_Attribute, Value

from flat import Attributes, decode, encode

DIRECTORY = "memos"
AUTHOR = "MEMO_AUTHOR"


class Lifecycle(exports.Lifecycle):
    def describe(self) -> schema.Description:
        replaces = FieldTraits.FORCES_REPLACEMENT
        fields = [
            string("name", FieldTraits.REQUIRED | replaces, "The file's name."),
            string("text", FieldTraits.REQUIRED, "What the file holds."),
            string("author", FieldTraits.COMPUTED, f"{AUTHOR}, when the file was created."),
        ]
        memo = schema.ResourceSchema(
            mode=schema.Mode.MANAGED,
            name="memo_file",
            version=0,
            block=schema.Block(fields, "Text, kept in a file.", deprecated=False),
            identity=None,
            traits=schema.ResourceTraits.REPEATABLE_CREATE,
        )
        requests = schema.Capabilities(
            hosts=[], read=[DIRECTORY], write=[DIRECTORY], env=[AUTHOR], exec=False
        )
        return schema.Description(schema.Block([], "", deprecated=False), [memo], [], requests)

    def validate(self, mode: schema.Mode, type_name: str, config: Value) -> None:
        name = decode(config)["name"]
        if isinstance(name, str) and (not name or "/" in name):
            report("Invalid name", 'It must be a name with no "/".', Step_Attribute("name"))

    def plan(self, type_name: str, prior: Object, config: Value, proposed: Value) -> Planned:
        old, new = decode(prior.value), decode(proposed)
        if not old:
            return Planned(as_object(new | {"author": ...}), [])
        renamed = old["name"] != new["name"]
        return Planned(as_object(new), [[Step_Attribute("name")]] if renamed else [])

    def create(self, type_name: str, config: Value, planned: Object) -> Object:
        return save(decode(planned.value) | {"author": os.environ.get(AUTHOR)})

    def update(self, type_name: str, prior: Object, config: Value, planned: Object) -> Object:
        return save(decode(planned.value))

    def read(self, type_name: str, current: Object) -> Object:
        memo = decode(current.value)
        try:
            return as_object(memo | {"text": files.read(path(memo)).decode(errors="replace")})
        except Err as error:
            unless_missing(error.value)
            return as_object({})

    def delete(self, type_name: str, prior: Object) -> None:
        try:
            files.remove(path(decode(prior.value)))
        except Err as error:
            unless_missing(error.value)

    def import_(self, type_name: str, id: ImportId) -> Object:
        if not isinstance(id, ImportId_Id):
            unsupported("import by identity")
        return as_object({"name": id.value, "text": None, "author": None})

    def upgrade(self, type_name: str, stored: Stored) -> Object:
        unsupported("other schema versions")

    def adopt(
        self, type_name: str, source_provider: str, source_type: str, stored: Stored
    ) -> Object:
        unsupported("moves from other types")

    # The host never calls the rest with anything to do, since the schema declares nothing for them.

    def validate_provider(self, config: Value) -> None:
        pass

    def configure(self, config: Value) -> None:
        pass

    def call(self, name: str, arguments: list[Value]) -> Value:
        unsupported("functions")

    def read_data(self, type_name: str, config: Value) -> Value:
        unsupported("data sources")

    def open(self, type_name: str, config: Value) -> tuple[Value, Lease]:
        unsupported("ephemeral resources")

    def renew(self, type_name: str, private: bytes) -> Lease:
        unsupported("ephemeral resources")

    def close(self, type_name: str, private: bytes) -> None:
        pass


def string(name: str, traits: FieldTraits, description: str) -> schema.Field:
    return schema.Field(name, schema.Shape_Attribute('"string"'), traits, description)


def as_object(attributes: Attributes) -> Object:
    return Object(encode(attributes), private=b"", identity=None)


def path(memo: Attributes) -> str:
    return f"{DIRECTORY}/{memo['name']}"


def save(memo: Attributes) -> Object:
    try:
        files.write(path(memo), str(memo["text"]).encode(), files.Modes(0o666, 0o777))
    except Err as error:
        fail("Cannot write the memo", error.value.message)
    return as_object(memo)


def unless_missing(failure: host.Failure) -> None:
    if failure.kind != host.FailureKind.NOT_FOUND:
        fail("Cannot reach the memo", failure.message)


def unsupported(what: str) -> NoReturn:
    fail("Unsupported operation", f"This provider does not support {what}.")


def fail(summary: str, detail: str) -> NoReturn:
    report(summary, detail)
    raise Err(None)


def report(summary: str, detail: str, *where: Step) -> None:
    host.report(host.Problem(host.Severity.ERROR, summary, detail, list(where)))
