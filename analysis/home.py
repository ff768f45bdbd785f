"""Where the user's own studies, uploads and maps are kept. Clearing the cache never goes there."""

import os
from pathlib import Path

import platformdirs


def home_folder() -> Path:
    """`ECOTONE_HOME`, else `Ecotone` among the user's documents."""
    home = os.environ.get("ECOTONE_HOME") or platformdirs.user_documents_path() / "Ecotone"
    return Path(home).expanduser().absolute()
