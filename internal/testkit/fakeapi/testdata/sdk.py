"""Calls each route of the stand-in with the official SDK, whose models check the answers."""

import asyncio
import sys

from pipelex_sdk.client import PipelexAPIClient
from pipelex_sdk.crate_models import PipeIORequest
from pipelex_sdk.product_models import MethodDraftInput, MethodWriteInput, UploadInput


async def main(source):
    files = {"main.mthds": source}
    broken = {"main.mthds": source.replace('output = "Text"', 'output = "Txet"')}
    async with PipelexAPIClient() as api:
        await api.get_me()
        await api.models()
        await api.check_model_reference("@default-general")
        assert (await api.validate(files)).is_valid
        assert (await api.validate(contents={**files, "big.txt": "x" * 300_000})).is_valid
        assert not (await api.validate(broken)).is_valid
        await api.pipe_io(PipeIORequest(files=files))
        await api.execute(files=files, inputs={"who": "Ada"})

        method = await api.create_method(MethodWriteInput(name="Greeter", files=broken))
        refused = await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)
        assert refused.outcome == "refused"
        method = await api.write_draft(method.method_id, MethodDraftInput(files=files, expected_updated_at=method.updated_at))
        await api.publish_method(method.method_id, expected_draft_updated_at=method.updated_at)
        await api.rename_method(method.method_id, "Welcomer")
        await api.get_method(method.method_id)
        await api.get_method_version(method.method_id, 1)
        assert len((await api.list_methods()).items) == 1

        run = (await api.start(method_id=method.method_id, inputs={"who": "Ada"})).pipeline_run_id
        await api.get_run_status(run)
        await api.get_run_progress(run)
        assert (await api.get_run_result(run)).result.main_stuff == {"text": "Hello Ada"}
        run = (await api.start("admit", method_id=method.method_id, inputs={"who": "Eve"})).pipeline_run_id
        assert (await api.get_run_result(run)).error.code == "pipe.condition_refused"
        assert len((await api.list_runs(method.method_id)).items) == 2

        stored = await api.upload(UploadInput(filename="a.txt", data="YQ==", content_type="text/plain"))
        await api.resolve_storage_urls_bulk([stored.uri, "pipelex-storage://other/a"])
        assert len((await api.list_files()).items) == 1


asyncio.run(main(sys.stdin.read()))
