"""What each run has spent on each day. It holds no text, and outlasts its session: money that was spent stays spent."""

from datetime import date

from msgspec import Struct

from longrein.core.cost import counted_cost
from longrein.core.messages import Usage
from longrein.store.database import Database, Transaction, storable

_ADDED = (
    "ON CONFLICT (run_id, day) DO UPDATE SET tokens = spending.tokens + excluded.tokens,"
    " cost = spending.cost + excluded.cost, unpriced = spending.unpriced + excluded.unpriced"
)


class Day(Struct, frozen=True):
    day: str  # in this machine's time zone
    runs: int
    total_tokens: int
    cost: float  # with the replies of unpriced runs at the cautious price
    unpriced_runs: int


class Spending(Struct, frozen=True):
    database: Database

    def by_day(self, user: str, workspace: str | None = None) -> list[Day]:
        """What the user has spent on each day, newest first."""
        where, values = ("AND workspace = ?", [storable(workspace)]) if workspace else ("", [])
        rows = self.database.query(
            "SELECT day, count(*), sum(tokens), sum(cost), count(nullif(unpriced, 0)) FROM spending"
            f" WHERE owner = ? {where} GROUP BY day ORDER BY day DESC",
            user,
            *values,
        )
        return [Day(day, runs, int(tokens), round(cost, 10), unpriced) for day, runs, tokens, cost, unpriced in rows]

    def today(self, user: str) -> float:
        sql = "SELECT sum(cost) FROM spending WHERE owner = ? AND day = ?"
        return float(self.database.value(sql, user, str(date.today())) or 0)

    def add(self, name: str, user: str, workspace: str, usage: Usage, cost: float | None) -> None:
        """Counts a request that belongs to no run."""
        with self.database.transaction() as db:
            row = (
                name,
                str(date.today()),
                usage.total_tokens,
                counted_cost(usage, cost),
                int(cost is None),
                user,
                storable(workspace),
            )
            db.execute(f"INSERT INTO spending VALUES (?, ?, ?, ?, ?, ?, ?) {_ADDED}", row)


def count(db: Transaction, session: int, run_id: str, at: float, usage: Usage, cost: float | None) -> None:
    db.execute(
        f"INSERT INTO spending SELECT ?, ?, ?, ?, ?, owner, workspace FROM sessions WHERE key = ? {_ADDED}",
        (
            run_id,
            str(date.fromtimestamp(at)),
            usage.total_tokens,
            counted_cost(usage, cost),
            int(cost is None),
            session,
        ),
    )
