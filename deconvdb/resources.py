"""Where `schema/`, `queries/` and `experiments/` are: inside an installed wheel, beside a checkout's package."""

from pathlib import Path

_PACKAGE = Path(__file__).parent
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent

SCHEMA = _ROOT / "schema"
QUERIES = _ROOT / "queries"
EXPERIMENTS = _ROOT / "experiments"
