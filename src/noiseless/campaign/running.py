"""Running a study file from start to end."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from typing import Any

from ..arguments import whole
from ..compute.threads import core_count
from ..errors import InputError
from .campaign import Watcher
from .execution.dispatch import Dispatcher
from .execution.workers import workers_of
from .journal.journal import Journal
from .program import lease
from .program.program import ExternalProgram, filled
from .study.study import Study, read_study


def run_study(
    study: str | os.PathLike[str] | Study,
    *,
    executor: Any = None,
    workers: int | None = None,
    retry_failed: bool = False,
    progress: Watcher = None,
) -> Any:
    """Runs or resumes the study in this file, writes its model file, and returns the surrogate.

    With a [goal] it returns the answer, which has the surrogate as `surrogate`.

    The other arguments are as for `approximate`, and overrule the file. An executor's workers must
    have noiseless installed, and see the study's folder under the same path.
    """
    study = study if isinstance(study, Study) else read_study(study)
    if not study.model.parent.is_dir() or study.model.is_dir():
        raise InputError(f"model: {study.model} must name a file in a folder that exists")
    workers = study.workers if workers is None else whole(workers, "workers")
    if not study.recipe.command:
        raise InputError(
            f"{study.path.name}: command is missing; plain keys go above the first [section]. To "
            f"make the runs yourself, use `noiseless ask` and `noiseless tell`"
        )
    campaign = study.brief(progress)
    if executor is None and not study.scheduler:
        _check_program(study)

    with ExitStack() as stack:
        journal = stack.enter_context(Journal(study.journal))
        if executor is None and study.scheduler:
            executor = stack.enter_context(_dask_client(study))
        elif executor is None:
            # Threads suffice, since each only waits for a process.
            executor = stack.enter_context(ThreadPoolExecutor(workers or core_count()))
        pool = stack.enter_context(workers_of(executor, workers))
        study.folder.mkdir(parents=True, exist_ok=True)
        held = stack.enter_context(lease.held(study.folder, journal.id))
        program = ExternalProgram(
            study.recipe, study.path.parent, study.folder, study.timeout, journal.id, held
        )
        resumed = campaign.resume(journal, program, study.identity, study.start, retry_failed)
        result: Any = campaign.run(resumed, Dispatcher(program, pool, journal))
        (result.surrogate if study.goal else result).save(study.model)
    return result


def _check_program(study: Study) -> None:
    program = filled(study.recipe.command[0], {"study": str(study.path.parent)})
    if "{" not in program and not shutil.which(program):
        raise InputError(f"command: {program} was not found, or is not executable")


def _dask_client(study: Study) -> Any:
    """Of the scheduler at an address, or in a file that `dask scheduler` wrote."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("scheduler: this needs Dask; pip install distributed") from error
    assert study.scheduler
    if not study.scheduler.endswith(".json"):
        try:
            return Client(study.scheduler, set_as_default=False)
        except ValueError as error:
            raise InputError(
                f"scheduler: {study.scheduler!r} is not an address such as tcp://HOST:8786: {error}"
            ) from error
    if not (file := study.path.parent / study.scheduler).is_file():
        raise InputError(f"scheduler: there is no file {file}")
    return Client(scheduler_file=str(file), set_as_default=False)
