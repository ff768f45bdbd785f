"""IBGE's biomes of Brazil, 2019, at 1:250,000."""

from analysis.fetch.publisher import Publisher, Request
from analysis.fetch.remote import look_up
from analysis.fetch.transfer import Job

FOLDER = "informacoes_ambientais/estudos_ambientais/biomas/vetores"
FILE = "Biomas_250mil.zip"


def plan(request: Request) -> list[Job]:
    remote = look_up(f"{request.root}/{FOLDER}/{FILE}")
    return [Job(request.folder / "ibge" / FILE, [remote.whole()])]


IBGE = Publisher(
    "ibge",
    "https://geoftp.ibge.gov.br",
    plan,
    lambda request: f'[biomes]\nmap = {{ path = "ibge/{FILE}", label = "Bioma" }}',
    "Biomes: Instituto Brasileiro de Geografia e Estatística (IBGE), 2019.",
)
