from tests.parity.case import Case
from tests.parity.single_cell import first_samples_and_cells as inputs

PLAIN, STATES = "bayesprism/pancreas_cross_platform", "bayesprism/pancreas_states_key"
FIRST = {"update": False}
INSTAPRISM = {"instaprism_iterations": 100}
DUCTAL = {"states": "subjects", "malignant": "ductal"}
NEURONS = INSTAPRISM | {"states": "subjects", "malignant": "neurons"}

CASES = [
    Case("bayesprism", PLAIN, inputs),
    Case("bayesprism", STATES, inputs, DUCTAL),
    Case("bayesprism", PLAIN, inputs, FIRST, "expected_first.tsv", timed=False),
    Case("bayesprism", STATES, inputs, DUCTAL | FIRST, "expected_first.tsv", timed=False),
    Case("bayesprism", "fixture/bayesprism", inputs),
    Case("bayesprism", "fixture/bayesprism_first", inputs, FIRST),
    Case("bayesprism", "fixture/instaprism", inputs, INSTAPRISM | FIRST),
    Case("bayesprism", "instaprism/pancreas_cross_platform", inputs, INSTAPRISM | FIRST, timed=False),
    Case("bayesprism", "instaprism/pancreas_cross_platform", inputs, INSTAPRISM, "expected_updated.tsv", timed=False),
    Case("bayesprism", "instaprism/brain_states", inputs, NEURONS | FIRST, timed=False),
    Case("bayesprism", "instaprism/brain_states", inputs, NEURONS, "expected_updated.tsv", timed=False),
]
