"""`Pass`: one thing to learn from a reading of the rows."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeAlias, TypeVar

from leastwise import arrays
from leastwise.design.encode import Encoder
from leastwise.design.select import Sample, select
from leastwise.design.spec import Spec
from leastwise.errors import NotFinite
from leastwise.read.batch import Batch
from leastwise.read.labels import Labels
from leastwise.read.merging import merge_all

T = TypeVar("T")
Work: TypeAlias = Callable[[Any], Any]
Key: TypeAlias = Callable[[Batch], Labels] | Literal["fold"]
"""What the rows are grouped by. A row with no label is in no group."""

_HOST_CELLS = 1 << 19


@dataclass(eq=False, kw_only=True)
class View:
    """Which rows a pass's work is given, and in what form: here, each `Batch` as it was read."""

    width: int = 0
    """If the work writes out so many columns a row, it is given a few rows at a time."""
    any_device: bool = False
    """Whether the work is written in the array namespace. Then weights, codes and residuals stay on
    the rows' device, and batches there are long. Otherwise it is given them as NumPy arrays."""
    computed: int = 0
    """How many columns it holds for each row. A long batch is cut so that they fit the device."""

    def visit(self, batch: Batch, group: Any, work: Work) -> tuple[Any, Any]:
        """The work's result, and a checksum of the rows for `verify`. Both add."""
        return work(batch), None

    def visit_in_pieces(self, batch: Batch, group: Any, work: Work) -> tuple[Any, Any]:
        cells = _HOST_CELLS if batch.device is None else arrays.DEVICE_CELLS
        most = max(cells // (self.width or self.held), 2048)
        return merge_all(self.visit(piece, group, work) for piece in batch.pieces(most))  # type: ignore[no-any-return]

    @property
    def held(self) -> int:
        return self.computed

    def verify(self, checksum: Any) -> None:
        pass


@dataclass(eq=False)
class Used(View):
    """The rows that a spec uses, as a `Sample`.

    Most data has no gaps, and a gap shows as NaN in any sum. So they are looked for only when the
    work raises `NotFinite`, and it is then given the rows again.
    """

    spec: Spec
    has_gaps: bool = False
    """Whether to look for them from the start."""
    even_if_empty: bool = False

    @property
    def held(self) -> int:
        return self.computed or self.spec.dense_width - 1 - len(self.spec.plain)

    def visit(self, batch: Batch, group: Any, work: Work) -> tuple[Any, Any]:
        quickly = not self.has_gaps
        while True:
            sample = select(self.spec, batch, quickly)
            sample.group = group
            if not (sample.batch.size or self.even_if_empty):
                return None, None
            try:
                return self.visit_sample(sample, work)
            except NotFinite as signal:
                if not sample.may_have_gaps:
                    spec = signal.args[0] if signal.args else self.spec
                    raise Encoder(spec, sample.batch).first_fault() from None
                quickly = False

    def visit_sample(self, sample: Sample, work: Work) -> tuple[Any, Any]:
        return work(sample), None


AS_READ = View()


@dataclass(slots=True, eq=False)
class Pass(Generic[T]):
    """`work` is given each batch, as `view` has it. Its results must add with `+`, or be tuples
    or dicts of such things. They are added in the order of the rows, and None is nothing."""

    work: Callable[[Any], T | None]
    view: View = AS_READ
    by: Key | None = None
    """With a key, the result is a dict by group."""
    folds: Collection[int] | None = None
    """Those of the split to see. By default, those that the dataset shows."""
    labels: Collection[str] = ()
    """More columns to read, which the model does not use."""
    ordered: bool = False
    """Whether the result depends on the order of the rows."""
    numbered: bool = False
    """Whether the work needs the rows' positions and line numbers."""
    cells: bool = False
    """Whether it needs every cell as the source holds it."""
