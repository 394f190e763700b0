"""The sizes at which the compiler changes its method. runtime/costs.py decides where its programs run."""

LISTED_CELLS = 12  # a range up to this size is read cell by cell
LOOPED_CELLS = 64  # and up to this in a loop; a longer one is reduced or scanned
SCANNED_CELLS = 256  # a search goes through a range up to this size; a longer one gets a table
LOOPED_RECORDS = 256  # a run up to this length is gone through, and so added in the order of its rows
LOOP_BUDGET = 200_000_000  # cells that the loops over one range may visit, over all lanes

# Of selections.
FEW_LANES = 8  # the host is done with these before it has sorted anything
MOST_IN_ORDER = 4_000_000  # records, over all lanes, that are added in the order of their rows
ELEMENTS_PER_PAIR = 8  # of a whole array, that cost as much as one pair of a lane and a record
PAIRS_PER_LANE = 2_000  # that cost as much as starting on a lane's whole array
