"""Temporal's side of the work. Running ones are replayed against this code, so change it only compatibly."""

from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RetryPolicy

HEARTBEAT_TIMEOUT = timedelta(seconds=5)
TASK_TIMEOUT = timedelta(seconds=4)  # how long a dead worker can hold one of these functions' own steps
_OPTIONS: dict[str, Any] = {
    "start_to_close_timeout": timedelta(days=30),  # a run has its own limit
    "heartbeat_timeout": HEARTBEAT_TIMEOUT,
    "retry_policy": RetryPolicy(timedelta(seconds=0.2), maximum_interval=timedelta(seconds=3)),
}


@workflow.defn
class AdvanceRun:
    """Advances a run from one `run_queued` until it ends or waits, so one that waits has nothing open here."""

    @workflow.run
    async def run(self, run_id: str, queued_at: int) -> None:
        await workflow.execute_activity("advance", args=[run_id, queued_at], **_OPTIONS)


@workflow.defn
class FireSchedule:
    @workflow.run
    async def run(self, name: str) -> None:
        await workflow.execute_activity("fire", args=[name, workflow.info().run_id], **_OPTIONS)
