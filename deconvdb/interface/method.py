"""The declaration of a method: its function, its parameters, what it needs and what it returns."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from deconvdb.data.tables import Bulk, Units
from deconvdb.interface.context import Context
from deconvdb.interface.estimate import Estimate, Output
from deconvdb.interface.params import NoParams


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
