import iobrx
from harness import serve


def epic(bulk, reference):
    def call():
        # A new reference each time, since iobrx remembers what it derived from one.
        profiles = {"refProfiles": reference.copy(), "sigGenes": reference.index.tolist(), "mRNA_cell": {"default": 1}}
        return iobrx.epic(bulk, profiles)["mRNAProportions"].rename(columns={"otherCells": "unknown"})

    return call


def bayesprism(bulk, reference):
    labels, cells = reference.columns.tolist(), reference.T.reset_index(drop=True)

    def call():
        shares = iobrx.bayesprism(bulk, cells, labels, labels, key=labels[0], n_threads=1)["theta"]
        return shares.rename(columns=lambda name: name.removesuffix("_BayesPrism"))

    return call


serve(epic=epic, bayesprism=bayesprism)
