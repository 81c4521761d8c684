"""The declaration of a method: its function, its parameters, what it needs and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from deconvdb.data.tables import Bulk, Units
from deconvdb.errors import InputError
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Output
from deconvdb.interface.params import NoParams, params_schema


@dataclass(frozen=True)
class Needs:
    """What must hold for a method to run. Where it does not, the run is skipped with the reason."""

    reference: Literal["cells", "signature", "markers", "none", "given"] = "signature"
    """The least that will do: cells also yield a signature, and a signature yields markers.

    "none" marks a reference-free method, and "given" estimates that were made elsewhere with some reference.
    """
    subjects: int = 1
    samples: int = 1
    units: tuple[Units, ...] = ("counts", "cpm", "tpm", "linear")

    def __post_init__(self) -> None:
        if self.reference not in ("cells", "signature", "markers", "none", "given"):
            raise InputError(f"Needs({self.reference!r}) must name 'cells', 'signature', 'markers' or 'none'.")


@dataclass(frozen=True)
class Method:
    """A deconvolution method.

    `estimate(bulk, reference, params, context)` gets samples sorted by name, none of them all zero, with
    genes spelled as the reference spells them; `reference` is None for a reference-free method. It must not
    change its arguments. It raises `UnsuitableError` to decline the input with a reason.
    """

    name: str
    estimate: Callable[[Bulk, Any, Any, Context], Estimate]
    summary: str = ""
    output: Output | Literal["signature"] = "signature"
    """"signature" means cell shares or RNA shares, as the `basis` of the reference's profiles says."""
    needs: Needs = Needs()
    params: type = NoParams
    citation: str = ""
    cohort: Callable[[Any], bool] | bool = False
    """Whether a sample's result depends on the other samples; a function of the parameters if they decide."""
    upstream: Callable[[Any], Sequence[str]] | None = None
    """The methods, at their defaults, whose estimates this one combines; a function of the parameters."""

    def __post_init__(self) -> None:
        if not isinstance(self.needs, Needs):
            raise InputError(f"needs must be a deconvdb.Needs, such as Needs('cells'), not {self.needs!r}.")
        if self.output not in ("cell", "rna", "score", "signature"):
            raise InputError(f"output must be 'cell', 'rna', 'score' or 'signature', not {self.output!r}.")
        try:
            params_schema(self.params)
        except (TypeError, NameError) as error:
            raise InputError(f"params must be a dataclass of JSON-like fields made with param(): {error}.") from error
