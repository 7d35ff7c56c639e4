"""The options that a batch adds to those of a fit."""

from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

Names = Annotated[list[str], BeforeValidator(lambda x: [x] if isinstance(x, str) else x)]


class SetOptions(BaseModel):
    """What is asked of the tables together."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    pool: str | None = Field(
        None, description="Let the tables borrow strength, as '~ 1' or '~ year + (1 | area)'."
    )
    rank: Names = Field([], description="Rank the tables by this quantity; 1 is the highest.")
    versus: Names = Field(
        [], description="Report the chance that a table's value is over one of this table."
    )
    decompose: bool = Field(
        False, description="Part inequality into that between and within tables."
    )
    segregation: bool = Field(False, description="Report Reardon's rank-order index.")

    @property
    def is_of_whole_set(self) -> bool:
        return self.decompose or self.segregation

    @property
    def needs_outlines(self) -> bool:
        return bool(self.versus) or self.is_of_whole_set


class WorkerOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    workers: int | None = Field(
        None, ge=1, le=1024, description="Processes on this machine. Default: one a core."
    )
    scheduler: str | None = Field(None, description="Run on the Dask cluster at this address.")


class BatchOptions(WorkerOptions):
    save_draws: bool = Field(False, description="Save each table's draws too, under draws/.")
