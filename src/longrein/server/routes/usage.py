from msgspec import Struct

from longrein.server.api import Routes
from longrein.service.service import Service
from longrein.store.spending import Day

routes = Routes()


class Spent(Struct):
    days: list[Day]
    daily_budget: float | None


@routes.add("GET /v1/usage")
def get_usage(service: Service) -> Spent:
    """What the caller has spent, by day, newest first. Deleted sessions count too."""
    store, user = service.store, service.store.users.named(service.user)
    store.count_older_spending()
    return Spent(store.spending.by_day(service.user, service.runner.folder), user.daily_budget if user else None)
