"""`longrein index`: read the workspace's documents ahead of the first question."""

import sys

from longrein.cli.activity import activity
from longrein.cli.downloads import sentence_model
from longrein.cli.flags import agent_options, command, json_option
from longrein.cli.output import one_line, write_json
from longrein.cli.wiring import build_agent, without_a_model, without_tools
from longrein.cli.wording import counted
from longrein.core.abort import Abort
from longrein.core.errors import LongreinError, ToolError
from longrein.core.words import say
from longrein.engine.spec import Spec
from longrein.kits.documents.index import Index, with_index
from longrein.kits.documents.upkeep import Coverage, refresh


@command()
@json_option
@agent_options
def index(spec: Spec, as_json: bool) -> int:
    """Index the workspace's documents, and list what could not be read. It can be stopped and run again."""
    host = build_agent(without_tools(without_a_model(spec))).host
    embedder = sentence_model(host.settings)

    def build(index: Index) -> tuple[Coverage, int]:
        coverage, size, done = refresh(index, host, Abort()), index.size(), 0
        while embedder and (count := index.embed_missing(embedder, 128)):
            host.progress("Indexing by meaning", done := done + count, size)
        return coverage, size

    try:
        with activity.drawn():
            coverage, passages = with_index(host, build)
    except ToolError as error:
        raise LongreinError(str(error)) from error
    if as_json:
        unread = [{"path": path, "cause": cause} for path, cause in sorted(coverage.unread.items())]
        write_json({"files": coverage.count, "passages": passages, "unread": unread}, sys.stdout)
    else:
        print(f"Indexed {counted(coverage.count, 'file')} as {counted(passages, 'passage')}.")
        for problem in coverage.problems():
            print(one_line(say("not-read-in-full", problem)))
    return 0
