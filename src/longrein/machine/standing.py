"""Whether a note tells how to work from now on. That only decides which notes are recalled first."""

from longrein.machine.patterns import lazy_pattern

_STANDING = lazy_pattern(
    r"(?i)(^|[.,:;] |\b(please|to|that|you|should|must|me) )"
    r"(always|never|don['’]?t|do not|avoid|stop|only|no|when(ever)?|answer|reply|respond|write|speak|talk|use|give|keep"
    r"|show|put|call|address|refer|format|sign|end|start|begin|include|round|spell|translate|be|treat|ask|make sure"
    r"|check|confirm|cite|tell|remind|explain|summari[sz]e|convert|greet|add|list|quote|mention|send|copy|assume) "
    r"|\b(from now on|in future|going forward|by default|every time|at all times|in (all|every)|answers|replies)\b"
    r"|\b(i|user) (always|never|want|need|like|hate|dislike|prefer)|\b(am|i['’]m|user is) allergic"
    r"|以后|今后|从现在|往后|总是|始终|永远|一律|每次|务必|必须|不要|不许|禁止|别[用再叫说写加]|默认|统一|保留|前先"
    r"|[叫让问给]我|提醒我|称呼|回答|回复|(我|用户)[^，。]{0,6}(偏好|喜欢|习惯|过敏)|^请|^用"
)


def is_standing(text: str) -> bool:
    return bool(_STANDING.search(text))
