"""What `Fit` and `Fits` share: how they show, pickle, read new rows and guard their files."""

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Self

import leastwise
from leastwise.options.fitting import scale_named
from leastwise.options.reading import Reading
from leastwise.passes.new_rows import open_new, reading_for
from leastwise.read.source import Source
from leastwise.write.output import Output

if TYPE_CHECKING:
    from leastwise.model.groups import GroupModels
    from leastwise.model.record import Model
    from leastwise.show.markup import Summary

Name = str | os.PathLike[str]


class Front(ABC):
    _pickled_as: ClassVar[str]
    _inputs: tuple[Path, ...]
    """The files that its rows came from, which no output may replace."""
    _saved_at: tuple[Path, ...]

    @abstractmethod
    def summary(self) -> "Summary": ...

    @property
    @abstractmethod
    def _first(self) -> "Model | GroupModels":
        """The model, or those of the first target, by which new rows are read."""

    @property
    @abstractmethod
    def _noted(self) -> "Model | tuple[GroupModels, ...]":
        """What is saved."""

    def __repr__(self) -> str:
        return str(self.summary())

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()

    def __reduce__(self) -> tuple[Any, ...]:
        """A pickle holds the saved form, so it has no rows, and later releases can open it."""
        from leastwise.model.migrations import FORMAT
        from leastwise.model.saved import as_document

        return leastwise._unpickle, (self._pickled_as, FORMAT, as_document(self._noted))

    @classmethod
    def _restored(cls, version: int, document: dict[str, Any]) -> Self:
        from leastwise.model.saved import from_document

        return cls(from_document(version, document, "The pickle"))  # type: ignore[call-arg]

    def _scale(self, scale: str | None) -> str:
        return self._first.scale if scale is None else str(scale_named("scale", scale))

    def _reading(self, given: Mapping[str, Any], every_row: bool = False) -> Reading:
        return reading_for(self._first.reading, self._first.spec, given, every_row)

    def _to_predict(self, rows: Any, reading: Mapping[str, Any]) -> Source:
        return open_new(self._first.spec, self._reading(reading, every_row=True), rows)

    def _output(self, path: Name, source: Source | None = None) -> Output:
        return Output(path, (*self._inputs, *self._saved_at, *(source.paths if source else ())))
