"""A team's use of the official SDK: the method comes on standard input, and files go in the working directory."""

import asyncio
import pathlib
import sys

from pipelex_sdk.artifact_models import ArtifactScope, DownloadArtifactsOptions
from pipelex_sdk.client import PipelexAPIClient
from pipelex_sdk.crate_models import CodegenRequest, PipeIORequest
from pipelex_sdk.product_models import MethodDraftInput, MethodWriteInput

READER = """
[pipe.label]
type = "PipeCompose"
description = "Label a document"
inputs = { doc = "Document" }
output = "Text"
template = "Filed as {{ doc.url }}"
"""


async def main(source):
    files = {"main.mthds": source + READER}
    broken = {"main.mthds": source.replace('output = "Text"', 'output = "Txet"')}
    async with PipelexAPIClient() as api:
        await api.health()
        assert (await api.get_me()).user_id == "ada"
        await api.models()
        for reference in ("@default-general", "$writing-factual", "gpt-4o-mini", "nonsense"):
            await api.check_model_reference(reference)
        assert (await api.validate(files)).is_valid
        assert (await api.validate(contents={**files, "big.txt": "x" * 300_000})).is_valid
        assert not (await api.validate(broken)).is_valid
        assert (await api.pipe_io(PipeIORequest(files=files))).pipe_ref == "race.relay"
        assert not (await api.pipe_io(PipeIORequest(files=broken))).is_valid
        assert (await api.codegen(CodegenRequest(files=files, kind="types", target="ts-zod"))).artifacts

        executed = await api.execute(files=files, inputs={"baton": "e"})
        assert "3 2 1 e" in executed.model_dump_json()
        waited = await api.start_and_wait(files=files, inputs={"baton": "w"})
        assert waited.main_stuff == {"text": "3 2 1 w"} and len(waited.tokens_usages) == 3

        document = pathlib.Path("letter.pdf")
        document.write_bytes(b"%PDF-1.4\n" + bytes(range(256)) * 9000)
        prepared = await api.prepare_inputs(files=files, pipe_ref="race.label", inputs={"doc": str(document)})
        run = (await api.start("label", files=files, inputs=prepared.inputs)).pipeline_run_id
        await api.wait_for_result(run)
        saved = await api.download_artifacts(
            run_id=run, dir_path="out", options=DownloadArtifactsOptions(scope=ArtifactScope.WORKING_MEMORY, allow_http=True)
        )
        assert saved.all_saved and pathlib.Path(saved.saved_paths[0]).read_bytes() == document.read_bytes(), saved
        await api.resolve_storage_url(prepared.uploads[0].uri)
        assert [file.name for file in (await api.list_files()).items] == ["letter.pdf"]

        method = await api.create_method(MethodWriteInput(name="Race", files=broken))
        refused = await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)
        assert refused.outcome == "refused"
        method = await api.write_draft(method.method_id, MethodDraftInput(files=files, expected_updated_at=method.updated_at))
        published = await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)
        assert published.version.version == 1
        await api.rename_method(method.method_id, "Relay")
        await api.get_method(method.method_id)
        await api.get_method_version(method.method_id, 1)
        assert len((await api.list_method_versions(method.method_id)).items) == 1
        assert [row.name for row in (await api.list_methods()).items] == ["Relay"]

        run = (await api.start(method_id=method.method_id, inputs={"baton": "i"})).pipeline_run_id
        assert (await api.wait_for_result(run)).main_stuff == {"text": "3 2 1 i"}
        assert (await api.get_run_status(run)).method_version == 1
        assert len((await api.get_run_progress(run)).invocations) == 4
        await api.get_run_detail(run)
        assert len((await api.list_runs(method.method_id)).items) == 1
        await api.delete_method(method.method_id)
        assert not (await api.list_methods()).items


asyncio.run(main(sys.stdin.read()))
