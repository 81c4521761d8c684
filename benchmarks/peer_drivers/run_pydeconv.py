from functools import partial

from anndata import AnnData
from harness import serve
from pydeconv import SignatureMatrix
from pydeconv.model import DWLS, NNLS, RLR, NuSVR


def fit(model, bulk, reference):
    samples, signature = AnnData(bulk.T), SignatureMatrix(reference)
    samples.layers["bulk"] = samples.X
    return lambda: model(signature).transform(samples, layer="bulk", ratio=True)


serve(cibersort=partial(fit, NuSVR), dwls=partial(fit, DWLS), nnls=partial(fit, NNLS), abis=partial(fit, RLR))
