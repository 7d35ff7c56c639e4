"""The options that a batch adds to those of a fit. None of them changes a result."""

from pydantic import BaseModel, ConfigDict, Field


class WorkerOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    workers: int | None = Field(
        None, ge=1, le=1024, description="Processes on this machine. Default: one a core."
    )
    scheduler: str | None = Field(None, description="Run on the Dask cluster at this address.")


class BatchOptions(WorkerOptions):
    save_draws: bool = Field(False, description="Save each table's draws too, under draws/.")
