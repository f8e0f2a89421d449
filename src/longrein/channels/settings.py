"""Each bot's settings. A folder's `.env` can give none, or a download could choose who hears its answers."""

from functools import partial

from longrein.machine.settings import Setting

_setting = partial(Setting, in_dotenv=False)

FEISHU_ID = _setting("FEISHU_APP_ID", "The [Feishu or Lark bot](chats.md#feishu-and-lark)'s app")
FEISHU_SECRET = _setting("FEISHU_APP_SECRET", "Its secret")
FEISHU_URL = _setting("LONGREIN_FEISHU_URL", "Another base address. For Lark: `https://open.larksuite.com`")
DINGTALK_ID = _setting("DINGTALK_CLIENT_ID", "The [DingTalk bot](chats.md#dingtalk)'s app")
DINGTALK_SECRET = _setting("DINGTALK_CLIENT_SECRET", "Its secret")
DINGTALK_URL = _setting("LONGREIN_DINGTALK_URL", "Another base address")
WECOM_ID = _setting("WECOM_BOT_ID", "The [WeCom bot](chats.md#wecom)")
WECOM_SECRET = _setting("WECOM_BOT_SECRET", "Its secret")
WECOM_URL = _setting("LONGREIN_WECOM_URL", "Another address for its socket")
TELEGRAM_TOKEN = _setting("TELEGRAM_BOT_TOKEN", "The [Telegram bot](chats.md#telegram)'s token")
TELEGRAM_URL = _setting("LONGREIN_TELEGRAM_URL", "Another base address")

NEEDED = {
    "feishu": (FEISHU_ID, FEISHU_SECRET),
    "dingtalk": (DINGTALK_ID, DINGTALK_SECRET),
    "wecom": (WECOM_ID, WECOM_SECRET),
    "telegram": (TELEGRAM_TOKEN,),
}
