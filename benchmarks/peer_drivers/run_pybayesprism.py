from harness import serve
from pybayesprism import extract, prism


def bayesprism(bulk, reference):
    labels, cells = reference.columns.tolist(), reference.T.reset_index(drop=True)

    def call():
        model = prism.Prism.new(cells, "count.matrix", labels, labels, labels[0], bulk.T)
        return extract.get_fraction(model.run(n_cores=1), "final", "type")

    return call


serve(bayesprism=bayesprism)
