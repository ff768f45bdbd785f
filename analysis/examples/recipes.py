"""Running an example's recipe as a cached stage.

A recipe is a module of this package whose `prepare(files, folder)` turns the published files into
the ordinary inputs that the example's study names.
"""

from importlib import import_module
from pathlib import Path

from analysis.cache import Cache
from analysis.cache.keys import code_version
from analysis.examples import downloads


def prepared_folder(name: str, cache: Cache) -> Path:
    """The folder of the example's inputs."""
    recipe = f"analysis.examples.{name.replace('-', '_')}"
    paths = downloads.checked_files(name, cache)
    # The recipe is imported only if it must run, so its code enters the key here.
    version = [code_version(recipe), *(file.sha256 for file in downloads.registered(name))]

    def example_inputs(version: list[str], folder: Path) -> Path:
        import_module(recipe).prepare(paths, folder)
        return folder

    return cache.stage(f"Preparing {name}", example_inputs, version=version).result()
