"""A team's use of the official SDK: the method comes on standard input, and files go in the working directory.

It fails unless it has itself called every public method of the client, so a release that adds one is noticed.
"""

import asyncio
import base64
import hashlib
import inspect
import io
import pathlib
import sys
import zipfile

import httpx
from mthds.runners.api.client import BlobRef
from pipelex_sdk import product_models as product
from pipelex_sdk.artifact_models import ArtifactScope, DownloadArtifactsOptions, FetchArtifactOptions
from pipelex_sdk.client import PipelexAPIClient
from pipelex_sdk.crate_models import CodegenRequest, PipeIORequest, ResolveRequest
from pipelex_sdk.errors import ApiResponseError
from pipelex_sdk.runs import RunStatus, WaitForResultOptions

READER = """
[pipe.label]
type = "PipeCompose"
description = "Label a document"
inputs = { doc = "Document" }
output = "Text"
template = "Filed as {{ doc.url }}"

[pipe.print]
type = "PipeDocGen"
description = "Print a note on a document"
inputs = { doc = "Document" }
output = "Document"
format = "docx"
"""
QUICKLY = WaitForResultOptions(interval_seconds=0.05)


class Noting:
    """Passes calls on to a client, and notes their names."""

    def __init__(self, client):
        self.client, self.called = client, set()

    def __getattr__(self, name):
        self.called.add(name)
        return getattr(self.client, name)


async def refused(code, call):
    try:
        await call
    except ApiResponseError as error:
        assert error.problem.code == code, error
        return error.problem
    raise AssertionError(f"{code} was expected")


async def everything(rows):
    return [row async for row in rows]


async def finished(api, **start):
    run = (await api.start(**start)).pipeline_run_id
    while (await api.get_run_status(run)).status in (RunStatus.PENDING, RunStatus.RUNNING):
        await asyncio.sleep(0.02)
    return run


async def checks(api, files, broken):
    await api.health()
    assert (await api.version()).blob_store
    await api.models()
    for reference in ("@default-general", "$writing-factual", "gpt-4o-mini", "nonsense"):
        await api.check_model_reference(reference)
    verdict = await api.validate(files, views=["input_form"])
    assert verdict.is_valid and "race.teams" in verdict.input_form and "valid" in verdict.rendered_markdown
    assert (await api.validate(contents={**files, "big.txt": "x" * 300_000})).is_valid
    assert "main.mthds:" in (await api.validate(broken)).rendered_markdown
    assert list((await api.pipe_io(PipeIORequest(files=files))).pipe_io_contracts) == ["race.relay"]
    assert not (await api.pipe_io(PipeIORequest(files=broken, all_pipes=True))).is_valid
    headless = {"main.mthds": files["main.mthds"].replace('main_pipe = "relay"', "")}
    described = await api.pipe_io(PipeIORequest(files=headless, all_pipes=True, include_files=True))
    assert described.pipe_ref is None and len(described.output_form) == 7 and described.files == headless
    assert (await api.resolve(ResolveRequest(files=files))).crate["pipes"]["race.teams"]["branch_pipe_code"] == "race.relay"
    assert not (await api.resolve(ResolveRequest(files=broken))).is_valid
    assert (await api.codegen(CodegenRequest(files=files, kind="types", target="ts-zod"))).artifacts


async def trees(api, files):
    folder = pathlib.Path("method")
    folder.mkdir()
    (folder / "main.mthds").write_text(files["main.mthds"])
    assert (await api.method_tree_limits()).max_files
    assert (await api.validate(await api.prepare_files(await api.list_method_tree(folder), inline_max_bytes=1))).is_valid
    assert await api.prepare_files_from_contents({"a.mthds": b"a"}) == {"a.mthds": "a"}
    blob = BlobRef(sha256=hashlib.sha256(b"new").hexdigest(), size=3)
    await api.upload_blob((await api.missing_blobs([blob])).missing[0], b"new")
    assert not (await api.missing_blobs([blob])).missing


async def runs(api, files):
    executed = await api.execute(files=files, inputs={"baton": "e"}, output_name="time")
    assert executed.main_stuff_name == "time" and executed.main_stuff == {"text": "3 2 1 e"}
    waited = await api.start_and_wait(files=files, inputs={"baton": "w"}, wait_options=QUICKLY)
    assert waited.main_stuff == {"text": "3 2 1 w"} and len(waited.tokens_usages) == 3
    assert [node["kind"] for node in waited.graph_spec["nodes"]] == ["controller"] + ["operator"] * 3 and len(waited.graph_spec["edges"]) == 3
    await refused("request.unsupported", api.update_run(waited.pipeline_run_id, product.UpdateRunInput(status="FAILED")))
    await refused("request.invalid", api.update_run(waited.pipeline_run_id, product.UpdateRunInput(status="CANCELLED")))

    held = (await api.start(files=files, inputs={"baton": "held"})).pipeline_run_id
    await refused("run.not_finished", api.request_file_archive(run_id=held))
    await api.update_run(held, product.UpdateRunInput(status="CANCELLED"))
    assert (await api.get_run_result(held)).status == RunStatus.CANCELLED


async def catalog(api, files, broken):
    method = await api.create_method(product.MethodWriteInput(name="Race", files=broken, input_data={"baton": "form"}))
    assert method.created_by_user_id == "ada"
    assert (await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)).outcome == "refused"
    method = await api.write_draft(method.method_id, product.MethodDraftInput(files=files, expected_updated_at=method.updated_at))
    assert method.input_data == {"baton": "form"}
    published = await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)
    assert (published.version.version, published.version.published_by) == (1, "ada")
    await api.rename_method(method.method_id, "Relay")
    await api.write_method_tree((await api.get_method_version(method.method_id, 1)).files, destination=pathlib.Path("pulled"))
    assert pathlib.Path("pulled/main.mthds").read_text() == files["main.mthds"]
    assert len((await api.list_method_versions(method.method_id)).items) == 1
    assert [row.name for row in (await api.list_methods()).items] == ["Relay"]

    run = await finished(api, method_id=method.method_id, inputs={"baton": "i"})
    assert (await api.wait_for_result(run)).main_stuff == {"text": "3 2 1 i"}
    assert len((await api.get_run_progress(run)).invocations) == 4
    detail = await api.get_run_detail(run)
    assert (detail.method_version, detail.created_by_user_id, detail.inputs) == (1, "ada", {"baton": "i"})
    assert detail.mthds_contents == [files["main.mthds"]] and detail.tree_digest == method.draft_digest
    assert len((await api.list_runs(method.method_id, created_by="me", created_from=detail.created_at, created_to=detail.created_at)).items) == 1
    assert not await everything(api.iterate_runs(method.method_id, created_to="2020-01-01T00:00:00+02:00"))
    return method.method_id, run


async def examples(api, method, run):
    first = await api.create_method_example(method, name="First", inputs={"baton": "i", "n": 3.0}, run_id=run)
    same = await api.update_method_example(method, first.example_id, name="Renamed", inputs={"n": 3.0, "baton": "i"})
    assert (same.name, same.input_revision, same.latest_run_id) == ("Renamed", 1, run)
    changed = await api.update_method_example(method, first.example_id, inputs={"baton": "i", "n": 3})
    assert (changed.input_revision, changed.latest_run_id) == (2, None)
    for revision, outcome in (1, "stale"), (2, "recorded"):
        assert (await api.record_method_example_latest_run(method, first.example_id, run_id=run, input_revision=revision)).outcome == outcome
    assert (await api.get_method_example(method, first.example_id)).latest_run_id == run
    await refused("run.not_found", api.create_method_example(method, name="Other", inputs={}, run_id="run_other"))

    own = (await api.save_assistant_method_example(method, name="Test", inputs={"baton": "a"})).example
    for _ in range(2):
        kept = await api.save_assistant_method_example(method, name="Test", inputs={"baton": "b"}, example_id=own.example_id, input_revision=1)
        assert (kept.outcome, kept.example.input_revision) == ("kept", 2)
    assert not (await api.update_method_example(method, own.example_id, inputs={"baton": "mine"})).kept_by_assistant
    assert (await api.save_assistant_method_example(method, name="Next", inputs={}, example_id=own.example_id, input_revision=3)).outcome == "created"
    await api.delete_method_example(method, own.example_id)
    assert [example.name for example in await everything(api.iterate_method_examples(method, limit=1))] == ["Renamed", "Next"]


async def copies(api, method):
    team = (await api.list_memberships()).memberships[0].org_id
    copy, again = [await api.copy_method(method, destination_org_id=team, name="Copy", idempotency_key="k") for _ in range(2)]
    assert copy == again and copy.examples_copied == 2 and copy.method.copied_from.method_id == method
    assert copy.method.input_data == {"baton": "form"} and copy.method.latest_version is None
    assert [example.input_revision for example in (await api.list_method_examples(copy.method.method_id)).items] == [1, 1]
    await refused("request.idempotency_conflict", api.copy_method(method, destination_org_id=team, idempotency_key="k"))
    await refused("pipelex.catalog.update_conflict", api.copy_method(method, destination_org_id=team, expected_draft_updated_at="old"))
    await refused("pipelex.org.not_found", api.copy_method(method, destination_org_id="other"))
    emptied = await api.write_draft(copy.method.method_id, product.MethodDraftInput(files=None, input_data=None))
    assert emptied.input_data is None and emptied.draft_digest is None
    await api.delete_method(copy.method.method_id)
    assert [row.copy_method_id for row in (await api.list_method_copies(method)).items] == [copy.method.method_id]


async def stored_files(api, method, files):
    document = pathlib.Path("letter.pdf")
    document.write_bytes(b"%PDF-1.4\n" + bytes(range(256)) * 9000)
    prepared = await api.prepare_inputs(files=files, pipe_ref="race.label", inputs={"doc": str(document)})
    uri = prepared.uploads[0].uri
    run = await finished(api, pipe_code="print", method_id=method, inputs=prepared.inputs)
    saved = await api.download_artifacts(
        run_id=run, dir_path="out", options=DownloadArtifactsOptions(scope=ArtifactScope.WORKING_MEMORY, allow_http=True)
    )
    assert saved.all_saved and document.read_bytes() in [pathlib.Path(path).read_bytes() for path in saved.saved_paths], saved
    await api.resolve_storage_url(uri)
    assert (await api.resolve_storage_urls_bulk([uri])).items[0].url and (await api.resolve_artifacts([uri]))[0].url
    async with api.fetch_artifact(uri, FetchArtifactOptions(allow_http=True)) as stream:
        assert b"".join(await everything(stream.aiter_bytes())) == document.read_bytes()

    listed = await api.list_run_files(run)
    (given,), (made,) = listed.inputs, listed.outputs
    assert (listed.state, given.input_name, given.uri, made.file.role, made.file.created_by) == ("listed", "doc", uri, "final", "ada")
    note = await api.upload(product.UploadInput(filename="note.txt", content_type="text/plain", data=base64.b64encode(b"hi").decode()))
    sample = await api.upload_file(b"{}", filename="sample.json", kind=product.UploadKind.TEST, method_id=method)

    async def found(**filters):
        return [file.uri for file in await everything(api.iterate_files(limit=1, **filters))]

    assert await found(created_by="me") == [sample.uri, note.uri, made.uri, uri]
    assert await found(method_id=method) == [sample.uri, made.uri, uri]
    assert await found(run_id=run) == await found(run_id=run, method_id=method) == [made.uri]
    assert await found(media_types=["text/plain", "application/pdf"]) == [note.uri, uri]
    assert await found(method_id=method, created_from=made.file.created_at, created_to=made.file.created_at) == [made.uri]
    assert not (await api.list_files(created_by="bob")).items

    letter = (await api.get_files_by_uri(uri)).items[0].file_id
    example = await api.create_method_example(method, name="Letter", inputs=prepared.inputs)
    first = await api.get_file(letter, uses_limit=1)
    second = await api.get_file(letter, uses_cursor=first.uses.next_cursor)
    assert first.method_ids == [method] and [use.holder_id for use in first.uses.items + second.uses.items] == [example.example_id, run]
    renamed = await api.rename_file(letter, " March\u202e ")
    assert (renamed.name, renamed.original_name) == ("March.pdf", "letter.pdf") and await found(q="LETTER") == await found(q="march") == [uri]
    link, lost = (await api.link_files([product.FileLinkTarget(uri=uri), product.FileLinkTarget(file_id="fl_none")])).items
    assert httpx.get(link.url).headers["content-disposition"] == "attachment; filename=March.pdf" and lost.error.code == "not_found"

    archive = await api.get_file_archive((await api.request_file_archive(run_id=run)).archive_id)
    zipped = zipfile.ZipFile(io.BytesIO(httpx.get(archive.url).content))
    assert sorted(zipped.namelist()) == sorted(["March.pdf", made.file.name]) and zipped.read("March.pdf") == document.read_bytes()
    problem = await refused("pipelex.files.archive_too_large", api.request_file_archive(file_ids=[f"fl_{n}" for n in range(501)]))
    assert product.FileArchiveLimit.model_validate(problem.model_extra["limit"]).reached == 501

    added = await api.copy_file_into_draft(method, file_id=note.file_id, path="assets/note.txt")
    assert added.file.size == 2 and [file.path for file in (await api.get_method(method)).files] == ["assets/note.txt", "main.mthds"]
    await refused("method.package_invalid", api.copy_file_into_draft(method, file_id=note.file_id, path="../note.txt"))


async def account(api):
    assert (await api.get_me()).user_id == "ada"
    branding = await api.get_branding()
    assert branding.square_logo is None and (await api.get_subscription()).can_use_service
    assert await api.list_plans() == await api.list_invoices() == []
    answers = product.OnboardingSubmission(
        role="other", use_case="", process_to_transform="", input_types=[], material_domain="", current_tool="none", heard_from="other"
    )
    for call in (
        api.create_organization("Other"),
        api.rename_organization(branding.org_id, "Other"),
        api.update_organization_branding(branding.org_id, product.OrganizationBrandingUpdate(square_logo=None)),
        api.create_checkout("pro"),
        api.change_plan("pro"),
        api.get_billing_portal(),
        api.submit_onboarding(answers),
    ):
        assert "own server" in (await refused("request.unsupported", call)).detail

    (key,) = (await api.list_pipelex_api_keys()).keys
    await refused("auth.forbidden", api.create_pipelex_api_key("more"))
    await refused("auth.forbidden", api.revoke_pipelex_api_key("bob"))
    async with PipelexAPIClient(api_key=(await api.rotate_pipelex_api_key(key.id)).api_key) as renewed:
        await refused("auth.invalid_credential", api.get_me())
        await renewed.revoke_pipelex_api_key(key.id)
        await refused("auth.invalid_credential", renewed.get_me())


async def main(source):
    files = {"main.mthds": source + READER}
    broken = {"main.mthds": source.replace('output = "Text"', 'output = "Txet"')}
    api = Noting(PipelexAPIClient())
    api.start_client()
    await checks(api, files, broken)
    await trees(api, files)
    await runs(api, files)
    method, run = await catalog(api, files, broken)
    await examples(api, method, run)
    await copies(api, method)
    await stored_files(api, method, files)
    await api.delete_method(method)
    assert not await everything(api.iterate_methods())
    await account(api)
    await api.close()

    public = {name for name, _ in inspect.getmembers(PipelexAPIClient, inspect.isroutine) if not name.startswith("_")}
    offline = {"init_user_agent", "user_agent_sdk_tokens"}
    assert public - offline == api.called, f"not called: {sorted(public - offline - api.called)}"
    print(len(api.called), "methods")


asyncio.run(main(sys.stdin.read()))
