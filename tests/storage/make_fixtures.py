"""Write the fixtures of a new format version. Run it with tests/ on PYTHONPATH.

Those of a released version are never written again: they show that old files still load.
"""

import json
import pickle
from pathlib import Path

from support.model_kinds import KINDS, answers, fitted, new_rows

from hornbeam._storage.errors import VERSION

if __name__ == "__main__":
    folder = Path(__file__).parent / f"version{VERSION}"
    folder.mkdir()
    for kind in KINDS:
        model = fitted(kind)
        model.save(folder / f"{kind}.hornbeam")
        (folder / f"{kind}.json").write_text(json.dumps(answers(model, new_rows(kind))) + "\n")
    for kind in ("array", "selected", "rpart_class", "searched", "survival"):
        (folder / f"{kind}.pickle").write_bytes(pickle.dumps(fitted(kind), protocol=4))
