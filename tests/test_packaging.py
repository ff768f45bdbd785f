import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def test_a_build_holds_every_file_of_the_product(tmp_path):
    build = ["-c", "import setuptools; setuptools.setup()", "--quiet", "egg_info", "-e", tmp_path]
    build += ["build_py", "--build-lib", tmp_path / "built"]
    subprocess.run([sys.executable, *build], cwd=ROOT, check=True)

    def files(folder):
        found = (path for path in folder.rglob("*") if "__pycache__" not in path.parts)
        return {path.relative_to(folder) for path in found if path.is_file()}

    for source, installed in [("analysis", "analysis"), ("app", "app"), ("data", "ecotone_data")]:
        assert files(tmp_path / "built" / installed) == files(ROOT / source)


def test_the_citation_and_the_changelog_name_this_version():
    version = PROJECT["project"]["version"]
    assert f"\nversion: {version}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {version}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
