"""A JSON Schema of study files, which also takes the short forms that the loader does."""

from copy import deepcopy

from outsample.study.reference.described import Schema, name_of, parts

NOTES = ("description", "default")


def editor_schema(described: Schema) -> Schema:
    schema = deepcopy(described)
    steps, sections = schema["$defs"], schema["properties"]
    titled = {step["title"]: step for step in steps.values()}

    _also(sections["data"], {"type": "string"})
    default_kinds = (sections[key] for key in ("label", "split", "model", "rule"))
    for option in (*default_kinds, titled["Tune"]["properties"]["split"]):
        default = option["discriminator"]["mapping"][option["default"]["kind"]]
        _also(option, _bare_kinds(option, steps), {"$ref": default})
    _also(sections["select"], _bare_kinds(sections["select"], steps))
    for option in (sections["weights"], sections["transforms"]):
        _also(option["items"], _bare_kinds(option, steps))
        _also(option, option["items"])
    ranked = steps[name_of(_kinds(sections["features"])["rank"])]["properties"]["of"]
    _also(ranked, ranked["items"])
    for option in sections.values():  # A heading with nothing under it means the defaults.
        _also(option, {"type": "null"})

    for part in list(parts(schema)):
        if part.pop("discriminator", None):
            part["required"] = ["kind"]
        if part.get("type") == "string" and not part.keys() & {"enum", "const", "format"}:
            part["type"] = ["string", "number"]  # as in `symbol: 600519`
        if part.get("format") in ("path", "date", "date-time"):
            del part["format"]  # JSON's times are stricter than ours, and it has no paths.
    dialect = "http://json-schema.org/draft-07/schema#"  # the newest that most editors know
    return {"$schema": dialect} | schema | {"title": "Outsample study"}


def _also(option: Schema, *forms: Schema) -> None:
    """Let an option take other forms beside its own."""
    own = {key: option.pop(key) for key in list(option) if key not in NOTES}
    known = own["anyOf"] if own.keys() == {"anyOf"} else [own]
    option["anyOf"] = known + [form for form in forms if form not in known]


def _kinds(option: Schema) -> dict[str, str]:
    return next(part["mapping"] for part in parts(option) if "mapping" in part)  # type: ignore[no-any-return]


def _bare_kinds(option: Schema, steps: Schema) -> Schema:
    """The kinds that need no option, and so may be given by name alone."""
    kinds = _kinds(option).items()
    return {"enum": [kind for kind, step in kinds if "required" not in steps[name_of(step)]]}
