"""Calls one function of a method: reads request.json and writes answer.json, both beside this file."""

import datetime
import faulthandler
import functools
import importlib
import importlib.util
import inspect
import json
import pathlib
import re
import sys
import traceback
import types
import typing

HERE = pathlib.Path(__file__).resolve().parent
METHOD = HERE / "method"
REQUEST = json.loads((HERE / "request.json").read_text("utf-8"))
SCALARS = {
    "text": str, "choice": str, "integer": int, "number": float, "boolean": bool,
    "date": datetime.date, "datetime": datetime.datetime, "time": datetime.time,
}


def content_class(code):
    """Returns pipelex's class for a native concept, a list or a structure."""
    module = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", code).lower()
    return getattr(importlib.import_module(f"pipelex.core.stuffs.{module}_content"), f"{code}Content")


def annotation(shape):
    if shape["kind"] == "list":
        return list[annotation(shape["item"])]
    if shape["kind"] == "dict":
        return dict[str, annotation(shape["item"])]
    if shape["kind"] == "concept" and shape["concept"] != "native.Anything":
        return generated_class(shape["concept"])
    return SCALARS.get(shape["kind"], typing.Any)


@functools.cache
def generated_class(ref):
    import pydantic

    concept = REQUEST["concepts"][ref]
    if concept["domain"] == "native":
        return content_class(concept["code"])
    if concept["refines"] or concept["holds"]:
        parent = generated_class(concept["refines"]) if concept["refines"] else content_class(concept["holds"])
        return pydantic.create_model(concept["class"], __base__=parent)
    fields = {}
    for field in concept["fields"]:
        kind = annotation(field["shape"])
        default = pydantic.Field(default=field["default"], validate_default=True)
        fields[field["name"]] = (kind, ...) if field["required"] else (typing.Optional[kind], default)
    extra = {"extra": "allow"} if concept["open"] else {}
    return pydantic.create_model(concept["class"], __base__=content_class("Structured"), __cls_kwargs__=extra, **fields)


def class_for(ref):
    """Prefers a class of the method's own, among those that the function has imported."""
    concept = REQUEST["concepts"][ref]
    for module in list(sys.modules.values()):
        names = getattr(module, "__dict__", {})
        if concept["domain"] != "native" and str(names.get("__file__")).startswith(str(METHOD)):
            for name in (concept["class"], concept["code"]):
                if inspect.isclass(names.get(name)) and issubclass(names[name], content_class("Structured")):
                    return names[name]
    return generated_class(ref)


def supply_structures():
    """Lets `from structures import Invoice` work in a method that has no such module."""

    def lookup(name):
        for ref, concept in REQUEST["concepts"].items():
            if name in (concept["class"], concept["code"]):
                return generated_class(ref)
        raise AttributeError(name)

    if not (METHOD / "structures.py").exists() and not (METHOD / "structures").exists():
        sys.modules["structures"] = types.ModuleType("structures")
        sys.modules["structures"].__getattr__ = lookup


def working_memory():
    from pipelex.core.concepts.concept import Concept
    from pipelex.core.memory.working_memory import WorkingMemory
    from pipelex.core.stuffs.stuff import Stuff

    root = {}
    for name, given in REQUEST["inputs"].items():
        declared, cls = REQUEST["concepts"][given["concept"]], class_for(given["concept"])
        if given["is_list"]:
            content = content_class("List")(items=[cls.model_validate_json(json.dumps(item)) for item in given["content"]["items"]])
        else:
            content = cls.model_validate_json(json.dumps(given["content"]))
        concept = Concept.model_construct(
            code=declared["code"], domain_code=declared["domain"], description=declared["description"],
            structure_class_name=cls.__name__, refines=declared["refines"] or None,
        )
        root[name] = Stuff.model_construct(stuff_code=name, stuff_name=name, concept=concept, content=content)
    return WorkingMemory.model_construct(root=root, aliases={}, absences={})


def describe(result):
    """Returns a result's JSON form, and the native concept that it holds."""
    if isinstance(result, content_class("List")):
        result = result.items
    if isinstance(result, (list, tuple)):
        items = [describe(item) for item in result]
        return {"content": [item["content"] for item in items], "native": items[0]["native"] if items else ""}
    if not hasattr(result, "model_dump"):
        return {"content": result, "native": "Text" if isinstance(result, str) else ""}
    native = next((cls.__name__ for cls in type(result).__mro__ if cls.__module__.startswith("pipelex.")), "")
    return {"content": result.model_dump(mode="json", serialize_as_any=True), "native": native.removesuffix("Content")}


def call():
    if importlib.util.find_spec("pipelex") is None:
        return {"missing_module": "pipelex"}
    if not REQUEST["function"]:
        return {}
    content_class("Structured")  # imports pipelex before the method's files can shadow what it needs
    sys.path[0] = str(METHOD)
    supply_structures()
    module, _, name = REQUEST["function"].rpartition(".")
    result = getattr(importlib.import_module(module), name)(working_memory())
    if inspect.iscoroutine(result):
        import asyncio

        result = asyncio.run(result)
    return describe(result)


def failure(error):
    if isinstance(error, ModuleNotFoundError) and error.name:
        return {"missing_module": error.name}
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename.startswith(str(METHOD))]
    where = f" at {pathlib.Path(own[-1].filename).relative_to(METHOD).as_posix()}:{own[-1].lineno}" if own else ""
    return {"raised": f"{type(error).__name__}{where}: {str(error)[:2000]}"}


def main():
    # The time limit holds even if the process that started this one is killed.
    faulthandler.dump_traceback_later(REQUEST["seconds"] + 5, exit=True)
    try:
        answer = json.dumps(call(), allow_nan=False)
    except BaseException as error:
        answer = json.dumps(failure(error))
    (HERE / "answer.json").write_text(answer, "utf-8")


if __name__ == "__main__":
    main()
