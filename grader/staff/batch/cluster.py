"""A Dask cluster's pool. The data goes to each worker once, also to one that joins later; a zip goes with its job."""

import io
import tempfile
import warnings
import zipfile
from concurrent.futures import Future
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import distributed

from .. import StaffError, corrections
from ..data_files import all_data_files
from .worker import Job, Outcome, Plan, Worker

WAIT_SECONDS = 300  # for a first worker


class GraderPlugin(distributed.WorkerPlugin):
    """Lives in each of Dask's workers for as long as the run, and then deletes its copy of the data."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        buffer = io.BytesIO()
        with zipfile.ZipFile(buffer, "w", strict_timestamps=False) as archive:
            for folder, root in (("graded", plan.settings.data), ("validation", plan.validation)):
                for name, path in all_data_files(plan.settings.assignments, root).items() if root else ():
                    archive.write(path, f"{folder}/{name}")
            for name, path in corrections.files_of(plan.handouts).items():
                archive.write(path, f"handouts/{name}")
        self._data = buffer.getvalue()

    def setup(self, worker: Any) -> None:
        self._resources = ExitStack()
        home = Path(self._resources.enter_context(tempfile.TemporaryDirectory(dir=worker.local_directory)))
        zipfile.ZipFile(io.BytesIO(self._data)).extractall(home)
        self._data = b""
        settings = replace(self._plan.settings, data=home / "graded", unreadable=(home,))
        handouts = corrections.under(home / "handouts", self._plan.handouts)
        plan = replace(self._plan, settings=settings, validation=home / "validation", handouts=handouts)
        self.worker = self._resources.enter_context(closing(Worker(plan)))

    def teardown(self, worker: Any) -> None:
        self._resources.close()


def _run(plugin: str, job: Job) -> Outcome:
    grading: Any = distributed.get_worker().plugins[plugin]
    return grading.worker.run(job)


class ClusterPool:
    def __init__(self, plan: Plan, address: str, name: str) -> None:
        """A run with the same `name` takes the place of one that was killed."""
        self._name = f"seqlab-{name}"
        warnings.filterwarnings("ignore", "Sending large graph")  # a zip is sent once, to one worker
        try:
            self._client = distributed.Client(address, set_as_default=False)
        except (OSError, ValueError) as error:
            raise StaffError(f"cannot reach a Dask scheduler at {address}: {error}") from None
        self._executor = self._client.get_executor(pure=False)
        try:
            self._client.wait_for_workers(1, WAIT_SECONDS)
            self._client.register_plugin(GraderPlugin(plan), self._name)
        except Exception as error:
            self.close()
            raise StaffError(f"the cluster at {address} needs workers that have Seqlab installed: {error}") from None

    def width(self) -> int:
        try:
            return max(1, 2 * sum(self._client.nthreads().values()))  # each has its next job at hand
        except OSError:
            raise StaffError("the Dask scheduler has gone: run this again to resume where it stopped") from None

    def submit(self, job: Job) -> "Future[Outcome]":
        if self._client.status != "running":
            raise StaffError("the Dask scheduler has gone: run this again to resume where it stopped")
        return self._executor.submit(_run, self._name, job)

    def close(self) -> None:
        if self._client.status == "running":
            with suppress(OSError, ValueError, KeyError):
                self._client.unregister_worker_plugin(self._name)
        self._client.close()
