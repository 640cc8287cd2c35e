"""The last frames, for results of the networks that arrive late."""

from collections import deque
from dataclasses import dataclass
from itertools import dropwhile

from ..frames.pyramid import ImagePyramid
from .appearance import Thumbnail

KEPT_SECONDS, KEPT_FRAMES = 6.0, 48


@dataclass(frozen=True, slots=True, eq=False)
class Kept:
    index: int
    time: float
    picture: ImagePyramid


class RecentFrames:
    def __init__(self, colours: bool) -> None:
        self._kept: deque[Kept] = deque(maxlen=KEPT_FRAMES)
        self._colours = colours

    def add(self, index: int, time: float, picture: ImagePyramid) -> None:
        self._kept.append(Kept(index, time, picture.to_keep()))
        while self._kept[0].time < time - KEPT_SECONDS:
            self._kept.popleft()

    def forget(self) -> None:
        self._kept.clear()

    def since(self, index: int) -> list[Kept]:
        """A frame and all that followed; none if it is no longer kept."""
        return list(dropwhile(lambda kept: kept.index != index, self._kept))

    def thumbnail(self, index: int) -> Thumbnail | None:
        if not (self._colours and (frames := self.since(index))):
            return None
        picture = frames[0].picture
        return picture.levels[1].copy(), picture.chroma[0], picture.chroma[1]
