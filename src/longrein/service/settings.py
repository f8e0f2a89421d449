"""The settings of the service and the fleet. A folder's `.env` can give none of them."""

from longrein.machine.settings import Setting

TOKEN = Setting("LONGREIN_TOKEN", "The [service](service.md)'s bearer token", in_dotenv=False)
TEMPORAL_ADDRESS = Setting("LONGREIN_TEMPORAL_ADDRESS", "Temporal's host and port", in_dotenv=False)
TEMPORAL_NAMESPACE = Setting("LONGREIN_TEMPORAL_NAMESPACE", "Its namespace, if not `default`", in_dotenv=False)
TEMPORAL_KEY = Setting("LONGREIN_TEMPORAL_API_KEY", "Its key, which also turns TLS on", in_dotenv=False)
