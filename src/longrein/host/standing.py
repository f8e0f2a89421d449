"""Whether a note tells how to work from now on. That only decides which notes are recalled first."""

from longrein.host.patterns import lazy_pattern

_STANDING = lazy_pattern(
    r"(?i)(^|[.,:;] |\b(please|to|that|you|should|must|me) )"
    r"(always|never|don['’]?t|do not|avoid|stop|only|no |when(ever)? |answer|repl(y|ies)|respon[ds]|write|speak|talk|"
    r"use|give|keep|show|put|call|address|refer|format|sign|end|start|begin|include|round|spell|translate|be |treat)"
    r"|\b(from now on|in future|going forward|by default|every time|at all times|prefer\w*|allergic)\b"
    r"|\b(i|user) (always|never|want|need|like|hate|dislike)|\b(answers|replies|responses) "
    r"|以后|今后|从现在|往后|总是|始终|永远|一律|一直|每次|务必|必须|不要|不许|禁止|别[用再叫说写加]|默认|统一"
    r"|叫我|称呼|回答|回复|偏好|喜欢|习惯|过敏|^请|^用"
)


def is_standing(text: str) -> bool:
    return bool(_STANDING.search(text))
