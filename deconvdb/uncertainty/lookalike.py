"""Cohorts of known composition that differ from the reference as much as the real cohort does.

The reference's donors give the pattern of the difference, as far as they can explain its measured size. The
rest is put down to another study or platform, which moves genes, moves types, and draws their borders elsewhere.
"""

import numpy as np

from deconvdb.arrays import Floats
from deconvdb.data.tables import Bulk, shared_genes
from deconvdb.interface.apply import apply_method
from deconvdb.interface.context import Context
from deconvdb.methods import adapt
from deconvdb.signatures.comparison import compare
from deconvdb.signatures.reference import Reference
from deconvdb.solvers.log_fit import robust_sd
from deconvdb.uncertainty.donors import departures

# As multiples of the shift that donors leave unexplained: the standard deviations, in logs, of a gene's level in
# one type, and of a platform effect that all markers of a type share.
_LEVEL_SD = 0.5
_MARKERS_SD = 0.3
# What another study changes, whatever its platform: the standard deviation of a type's log RNA content, and the
# share of its profile that comes from kindred types. They set in as that shift approaches the third figure.
_CONTENT_SD = 0.2
_BLURRING = 0.1
_ANOTHER_STUDY = 0.35
# A signature table is mostly of sorted or cultured cells, whose borders lie further from a tissue's.
_TABLE_BLURRING = 0.6
# New donors may differ this many times as much as the reference's do.
_DONOR_ALLOWANCE = 1.3
# Some change in content leaves no trace in the genes' shift.
_LEAST_CONTENT_SD = 0.05
_JITTER_SD = 0.2
_LARGEST_LOG = 3


class Lookalikes:
    """A source of such cohorts. It sees the real samples and the reference, and nothing else.

    `shares` are `adapt`'s estimates for the real samples, types x samples. `platform_shift` is the part of their
    genes' shift from the reference, as a standard deviation in log2, that the reference's donors cannot explain.
    """

    def __init__(self, bulk: Bulk, reference: Reference) -> None:
        comparison = compare(bulk, reference)
        self._bulk = bulk = bulk.take_samples(comparison.samples)
        self.shares = apply_method(adapt.METHOD, bulk, reference, adapt.Params(), Context()).values
        self._rows, genes = shared_genes(bulk.genes, reference.genes)
        self._profiles = reference.profiles.values[genes]
        self._donors = departures(reference).take_genes(genes)
        self._kinship = _kinship(comparison.model.profiles)
        self._typical = bulk.values.mean(axis=1)

        markers = np.searchsorted(genes, comparison.in_reference)
        expected = self._profiles @ self.shares
        self._scale = self._typical[self._rows].sum() / expected.mean(axis=1).sum()
        self._floor = 0.05 * np.median(expected[markers].mean(axis=1)) + np.finfo(float).tiny
        seen, mean = self._typical[self._rows], expected.mean(axis=1)
        seen = seen / np.median((seen[markers] + self._scale * self._floor) / (mean[markers] + self._floor))
        self._gene_shifts = np.log((seen + self._floor) / (mean + self._floor)).clip(-_LARGEST_LOG, _LARGEST_LOG)

        # The donors' own effects are measured as the real cohort's are: on the markers, beside the same offset.
        damped = expected[markers] + comparison.model.offset * expected[markers].mean() / comparison.observed.mean()
        donors, rng = self._donors.take_genes(markers), np.random.default_rng(0)
        between = _mean_sd([(donors.of_cohort(rng) @ self.shares / damped).mean(axis=1) for _ in range(8)])
        within = _mean_sd([self._scatter(donors.of_samples(self.shares, rng) / damped) for _ in range(2)])
        spare = max(self._donors.groups - 1, 1)
        most = _DONOR_ALLOWANCE * np.sqrt(1 / spare + 1 / min(spare, len(bulk.samples)))
        self._cohort_donors, self._foreign = _apportion(comparison.shift, between, most)
        scatter = _mean_sd([self._scatter(comparison.residuals)])
        self._sample_donors, self._noise = _apportion(scatter, within, _DONOR_ALLOWANCE)
        self._blurring = _foreignness(self._foreign) * (_BLURRING if self._donors.groups else _TABLE_BLURRING)
        self._gene_shifts *= self._foreign / comparison.shift
        self.platform_shift = comparison.platform_shift * self._foreign / comparison.shift

    def draw(self, samples: int, rng: np.random.Generator) -> tuple[Bulk, Floats]:
        """A cohort with the real bulk's genes, and its composition (types x samples) in the reference's basis."""
        shares = self.shares[:, np.resize(rng.permutation(self.shares.shape[1]), samples)]
        shares = shares * rng.lognormal(0, _JITTER_SD, (len(shares), 1))
        shares /= shares.sum(axis=0)
        weights = shares * rng.lognormal(0, _CONTENT_SD * self._noise, shares.shape)

        mixed = self._cohort_profiles(rng) @ weights
        logs = self._sample_donors * self._donors.of_samples(weights, rng) / (self._profiles @ weights + self._floor)
        logs += self._noise * rng.standard_normal(logs.shape)
        values = np.repeat(self._typical[:, None], samples, axis=1)
        values[self._rows] = self._scale * mixed * np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))
        units = self._bulk.units
        names = np.arange(samples).astype(str)
        return Bulk(self._bulk.genes, names, np.rint(values) if units == "counts" else values, units), shares

    def _cohort_profiles(self, rng: np.random.Generator) -> Floats:
        genes, types = self._profiles.shape
        logs = self._cohort_donors * self._donors.of_cohort(rng) / (self._profiles + self._floor)
        logs += self._foreign * _LEVEL_SD * rng.standard_normal((genes, types))
        logs += np.hypot(content_sd(self._foreign), _LEAST_CONTENT_SD) * self._kindred_normal(rng)
        owners = self._profiles / (self._profiles.sum(axis=1, keepdims=True) + self._floor)
        logs += self._foreign * _MARKERS_SD * (owners @ self._kindred_normal(rng))[:, None]
        logs += (self._gene_shifts * rng.choice([-1, 1], genes))[:, None]
        borrowed = self._blurring * self._kinship * rng.standard_exponential((types, types))
        blurring = (np.eye(types) + borrowed) / (1 + borrowed.sum(axis=0))
        return self._profiles @ blurring * np.exp(logs.clip(-_LARGEST_LOG, _LARGEST_LOG))

    def _kindred_normal(self, rng: np.random.Generator) -> Floats:
        """A standard normal number for each type. Those of kindred types are alike, so they do not cancel in a sum."""
        types = len(self._kinship)
        mixing = np.linalg.matrix_power(np.eye(types) + self._kinship.T / 2, 2)
        return mixing @ rng.standard_normal(types) / np.linalg.norm(mixing, axis=1)

    def _scatter(self, residuals: Floats) -> Floats:
        """What is left of genes x samples `residuals` after each gene's mean and, in a large cohort, composition."""
        types, samples = self.shares.shape
        design = self.shares.T if samples > 2 * types else np.ones((samples, 1))
        fit, _, rank, _ = np.linalg.lstsq(design, residuals.T)
        return (residuals - (design @ fit).T) * np.sqrt(samples / max(samples - rank, 1))


def content_sd(foreign: float) -> float:
    """By how much, in natural logs, a type's RNA content may differ in a cohort with this shift."""
    return _CONTENT_SD * _foreignness(foreign)


def _foreignness(foreign: float) -> float:
    return float(np.tanh((foreign / _ANOTHER_STUDY) ** 2))


def _mean_sd(draws: list[Floats]) -> float:
    return float(np.sqrt(np.mean([robust_sd(each - np.median(each, axis=0)) ** 2 for each in draws])))


def _apportion(measured: float, unit: float, most: float) -> tuple[float, float]:
    """The multiple, up to `most`, of the donors' effect `unit` that explains the `measured` one, and what is left."""
    multiple = min(measured / unit, most) if unit > 0 else 0.0
    return multiple, np.sqrt(max(measured**2 - (multiple * unit) ** 2, 0))


def _kinship(profiles: Floats) -> Floats:
    """Types x types. A column gives the other types weights that sum to 1, most of it to those that are alike."""
    logs = np.log(profiles)
    distances = np.array([(logs - column[:, None]).var(axis=0) for column in logs.T])
    closeness = (1 - np.eye(len(distances))) / (distances + 0.01) ** 2
    return closeness / closeness.sum(axis=0)
