"""Whether people have been told of a day. That is kept outside the versioned tables, so a rollback cannot undo it."""

import json
from datetime import date

from pulsepath.lake.store import Store

FOLDER = "deliveries"


def was_announced(store: Store, day: date) -> bool:
    content = store.read(f"{FOLDER}/{day}.json")
    return bool(content and json.loads(content)["sent"])
