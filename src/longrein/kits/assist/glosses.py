"""Chinese ways to give a rate, which small models read backwards or as whole numbers."""

from collections.abc import Callable, Iterator
from decimal import Decimal

from msgspec import Struct
from msgspec.structs import replace

from longrein.core.events import Nudged
from longrein.core.hooks import Middleware
from longrein.core.messages import Reply
from longrein.core.protocols import Request
from longrein.core.run import Run
from longrein.host.patterns import lazy_pattern
from longrein.kits.assist.parts import Help

_DIGITS = str.maketrans("一二两三四五六七八九点", "1223456789.")
_DISCOUNT = lazy_pattern(r"(?<![\d.十百])([1-9一二两三四五六七八九][.点]?[\d一二三四五六七八九]?) ?折(?![扣叠线算合])")
_TENTHS = lazy_pattern(r"(?<![\d.十百第])([1-9一二两三四五六七八九])成([一二三四五六七八九]?)(?![不本员功绩品年都熟])")


class Glosses(Middleware, Struct, frozen=True):
    phase = "assist"
    help: Help

    def on_model(self, request: Request, run: Run, proceed: Callable[[Request], Reply]) -> Reply:
        is_due = request.may_call and not run.state.nudges["gloss"] and self.help.gives("glosses", run)
        if is_due and (notes := list(dict.fromkeys(glosses(run.state.input[:1000])))):
            run.record(Nudged("gloss", f"（{'；'.join(notes)}。请用中文回答，先写出完整算式。）"))
            request = replace(request, messages=run.context.messages())
        return proceed(request)


def glosses(request: str) -> Iterator[str]:
    for found in _DISCOUNT.finditer(request):
        yield f"{found[0]}后的价格 = 折前价格 * {Decimal('0.' + found[1].translate(_DIGITS).replace('.', ''))}"
    for found in _TENTHS.finditer(request):
        yield f"{found[0]} = 0.{(found[1] + found[2]).translate(_DIGITS)}"
