"""Expression by cell type from mixtures of known shares, by non-negative regression of each gene across samples.

`values` is genes x samples and `shares` is types x samples throughout.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtr

from deconvdb.arrays import Floats, Mask
from deconvdb.solvers.nnls import nnls, nonnegative_quadratic

_BLOCK_VALUES = 1_000_000
# Before logarithms are taken, a coefficient is raised to this share of the gene's mean.
_LOG_FLOOR = 0.01
_SPLITS = 9
_SPLIT_ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Profiles:
    """Genes x types: the median over resamples, its geometric coefficient of variation, and a least-squares p-value."""

    values: Floats
    variation: Floats
    p_values: Floats


def cohort_profiles(values: Floats, shares: Floats, resamples: int, rng: np.random.Generator) -> Profiles:
    """One profile a type for all samples, of which there must be more than types."""
    types, samples = shares.shape
    counts = rng.multinomial(samples, np.full(samples, 1 / samples), resamples)
    weighted = counts[:, None] * shares
    grams, inverse = weighted @ shares.T, np.linalg.pinv(shares @ shares.T, hermitian=True)
    profiles = Profiles(*np.empty((3, len(values), types)))
    for genes in _gene_blocks(len(values), types * max(types, resamples) + samples):
        block = values[genes]
        start = nnls(shares.T, block.T).T > 0
        fits = np.array([nonnegative_quadratic(g, block @ w.T, start) for g, w in zip(grams, weighted, strict=True)])
        profiles.values[genes] = np.median(fits, axis=0)
        level = block.mean(axis=1, keepdims=True)
        logs = np.log(np.maximum(fits / np.where(level > 0, level, 1), _LOG_FLOOR))
        profiles.variation[genes] = np.sqrt(np.expm1(logs.var(axis=0, ddof=1)))

        plain = block @ shares.T @ inverse
        noise = ((block - plain @ shares) ** 2).sum(axis=1, keepdims=True) / (samples - types)
        profiles.p_values[genes] = _upper_tail(plain, noise * inverse.diagonal(), samples - types)
    return profiles


def sample_profiles(values: Floats, shares: Floats, window: int) -> tuple[Floats, Mask]:
    """Genes x types x samples expression, and the genes x types that vary between samples.

    For each gene the samples are ordered by its value. The types that differ between a low and a high group are
    refitted in a `window` around each sample, which must be over twice the number of types and fit in the cohort.
    """
    types, samples = shares.shape
    expression, varying = np.empty((len(values), types, samples)), np.empty((len(values), types), dtype=bool)
    first = np.clip(np.arange(samples) - window // 2, 0, samples - window)
    for genes in _gene_blocks(len(values), samples * types**2):
        order = np.argsort(values[genes], kind="stable")
        ordered, design = np.take_along_axis(values[genes], order, axis=1), shares.T[order]
        grams = _running_sums(design[..., :, None] * design[..., None, :])
        linear = _running_sums(design * ordered[..., None])
        level, differs = _compare_groups(grams, linear, np.vecdot(ordered, ordered), window // 2)

        fits = np.repeat(np.where(differs, 0, level)[:, None], samples, axis=1)
        some = np.flatnonzero(differs.any(axis=1))
        if len(some):
            local_grams, local_linear = (each[some][:, window:] - each[some][:, :-window] for each in (grams, linear))
            free = differs[some, None]
            rest = (local_linear - np.matvec(local_grams, fits[some, :1])) * free
            systems = np.where(free[..., :, None] & free[..., None, :], local_grams, np.eye(types))
            fits[some] += _nonnegative(systems, rest)[:, first]
        np.put_along_axis(expression[genes], order[:, None], fits.mT, axis=2)
        varying[genes] = differs
    return expression, varying


def _compare_groups(grams: Floats, linear: Floats, squares: Floats, smallest: int) -> tuple[Floats, Mask]:
    """Split each gene's ordered samples where two fits do best; return their mean, and the types that differ."""
    genes, samples, types = linear.shape[0], linear.shape[1] - 1, linear.shape[2]
    cuts = np.unique(np.linspace(smallest, samples - smallest, _SPLITS).round().astype(int))
    grams, linear = (np.stack([each[:, cuts], each[:, -1:] - each[:, cuts]]) for each in (grams, linear))
    fits = _nonnegative(grams, linear)
    explained = np.vecdot(fits, linear).sum(axis=0)
    each, best = np.arange(genes), explained.argmax(axis=1)
    low, high = fits[:, each, best]

    freedom = samples - 2 * types
    noise = np.maximum(squares - explained[each, best], 1e-12 * squares) / freedom
    uncertainty = np.linalg.pinv(grams[:, each, best], hermitian=True).diagonal(axis1=2, axis2=3)
    p_values = 2 * _upper_tail(np.abs(high - low), noise[:, None] * uncertainty.sum(axis=0), freedom)
    # A type that one group lacks cannot be compared, and takes its level from the other.
    presence = grams[:, each, best].diagonal(axis1=2, axis2=3)
    total = presence.sum(axis=0)
    level = (presence[0] * low + presence[1] * high) / np.where(total > 0, total, 1)
    return level, (p_values < _SPLIT_ALPHA / (types * len(cuts))) & (presence > 0).all(axis=0)


def _upper_tail(estimates: Floats, variances: Floats, freedom: int) -> Floats:
    """The p-value of a one-sided t-test. Without any noise, it is 0 for a positive estimate and otherwise 1."""
    errors = np.sqrt(np.where(variances > 0, variances, 1))
    return np.where(variances > 0, stdtr(freedom, -estimates / errors), estimates <= 0)


def _nonnegative(grams: Floats, linear: Floats) -> Floats:
    types = linear.shape[-1]
    return nonnegative_quadratic(grams.reshape(-1, types, types), linear.reshape(-1, types)).reshape(linear.shape)


def _running_sums(terms: Floats) -> Floats:
    return np.cumulative_sum(terms, axis=1, include_initial=True)


def _gene_blocks(genes: int, values_each: int) -> list[slice]:
    size = max(1, _BLOCK_VALUES // values_each)
    return [slice(start, start + size) for start in range(0, genes, size)]
