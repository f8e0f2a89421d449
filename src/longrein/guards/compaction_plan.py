"""Chooses what a compaction takes out. It changes nothing itself."""

from longrein.core.conversation import Conversation, with_quotes
from longrein.core.messages import Message
from longrein.core.tokens import clip, text_tokens

KEPT = 0.4  # of the room, after a compaction
_ENOUGH = 0.6  # if clearing results gets down to this, the cost of a summary is saved
_MOST_FOR_UNREAD = 0.8  # a server may count many results well above the estimate
_NOTE_TOKENS = 45  # what stands in for a cleared result


class CompactionPlan:
    """Works out which results to clear or shorten, and which messages to summarise, to fit in `room`.

    `room` is the tokens that the summary and the messages, other than the current request, may take up.
    """

    def __init__(self, conversation: Conversation, room: int) -> None:
        self._conversation, self._room, self._history = conversation, room, conversation.history
        self._sizes = [0 if message is conversation.request else message.tokens for message in self._history]
        last_reply = max((i for i, message in enumerate(self._history) if message.role == "assistant"), default=-1)
        results = [i for i, m in enumerate(self._history) if m.role == "tool" and m.calls[0].id in conversation.results]
        self._read = [i for i in results if i < last_reply]
        self._unread = [i for i in results if i > last_reply]
        self._shown: dict[int, int] = {}
        self.cut = 0
        self.earlier = with_quotes(conversation.summary, conversation.quoted)  # what stands for the messages cut before

    @property
    def fits(self) -> bool:
        return self._size(self.earlier) <= self._room

    @property
    def needs_summary(self) -> bool:
        return self._size(self.earlier) > self._room * _ENOUGH

    @property
    def shortened(self) -> dict[str, int]:
        kept = [(self._history[i], shown) for i, shown in self._shown.items() if self._history[i].seq >= self.cut]
        return {message.calls[0].id: shown for message, shown in kept}

    def clear_old_results(self) -> None:
        excess = self._size(self.earlier) - self._room * KEPT
        for index in self._read:
            if excess > 0 and self._sizes[index] > 2 * _NOTE_TOKENS:
                excess -= self._sizes[index] - _NOTE_TOKENS
                self._sizes[index], self._shown[index] = _NOTE_TOKENS, 0

    def cut_history(self, summary_tokens: int) -> list[Message]:
        """The messages to summarise. The newest step always stays, and a result shares its call's `seq`."""
        if not self._history:
            return []
        cut = self._history[self._unread[0] if self._unread else -1].seq
        left = self._room * KEPT - summary_tokens
        for message, size in zip(reversed(self._history), reversed(self._sizes), strict=True):
            if (left := left - size) < 0:
                break
            if message.role != "tool":
                cut = min(cut, message.seq)
        dropped = [message for message in self._history if message.seq < cut]
        if all(message is self._conversation.request for message in dropped):
            return []
        self.cut = cut
        return dropped

    def shorten_unread_results(self, summary: str) -> None:
        """Share what room is left among the results that the model has yet to see; short ones stay whole."""
        left = int(self._room * _MOST_FOR_UNREAD) - self._size(summary) + sum(self._sizes[i] for i in self._unread)
        for done, index in enumerate(sorted(self._unread, key=self._sizes.__getitem__)):
            message, size, share = self._history[index], self._sizes[index], left // (len(self._unread) - done)
            shown = len(clip(message.text, share - _NOTE_TOKENS))
            if size > max(share, 2 * _NOTE_TOKENS) and shown < self._conversation.results[message.calls[0].id].shown:
                self._shown[index] = shown
            left -= min(share, size)

    def _size(self, summary: str) -> int:
        kept = (size for message, size in zip(self._history, self._sizes, strict=True) if message.seq >= self.cut)
        return text_tokens(summary) + sum(kept)
