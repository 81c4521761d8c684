"""A declarative experiment database for bulk RNA-seq cell-type deconvolution."""

__version__ = "0.1.0"
