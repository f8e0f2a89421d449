"""The settings of the service and the fleet. A folder's `.env` can give none of them."""

from longrein.core.errors import ConfigError
from longrein.core.words import say
from longrein.machine.settings import Setting, Settings

CHANNELS = ("feishu", "dingtalk", "wecom", "telegram")

TOKEN = Setting("LONGREIN_TOKEN", "The [service](service.md)'s bearer token", in_dotenv=False)
OTHER_MODELS = Setting(
    "LONGREIN_OTHER_MODELS", "Models that the [console](console.md#settings) offers for a conversation", in_dotenv=False
)
BOTS = Setting(
    "LONGREIN_CHANNELS", "[Bots](chats.md) that `serve` starts, beside those of `--channel`", in_dotenv=False
)
TEMPORAL_ADDRESS = Setting("LONGREIN_TEMPORAL_ADDRESS", "Temporal's host and port", in_dotenv=False)
TEMPORAL_NAMESPACE = Setting("LONGREIN_TEMPORAL_NAMESPACE", "Its namespace, if not `default`", in_dotenv=False)
TEMPORAL_KEY = Setting("LONGREIN_TEMPORAL_API_KEY", "Its key, which also turns TLS on", in_dotenv=False)
SMTP_URL = Setting("LONGREIN_SMTP_URL", "The server for [mail](routines.md#mail)", in_dotenv=False)
SMTP_USER = Setting("LONGREIN_SMTP_USER", "Your login there", in_dotenv=False)
SMTP_SECRET = Setting("LONGREIN_SMTP_SECRET", "Its password, or authorisation code", in_dotenv=False)
MAIL_FROM = Setting("LONGREIN_MAIL_FROM", "The sender's address, if it is not the login", in_dotenv=False)


def check_saveable(settings: Settings, *wanted: Setting) -> None:
    """Refuses to save a setting that one from elsewhere would beat."""
    for found in settings.everywhere(*wanted):
        if found.source != "config.toml":
            raise ConfigError(say("set-elsewhere", found.name, found.source.removeprefix("the ")))
