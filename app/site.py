"""Where the dashboard is served, and who can log in there."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from analysis.errors import InputError

LOOPBACK = "127.0.0.1"
PUBLIC_URL = r"https?://[a-z\d.-]+(:\d{1,5})?(/[\w-]+)*/?"
USUAL_PORTS = (80, 443)
SHORTEST_PASSWORD = 12


@dataclass(frozen=True)
class Site:
    """Anything but the defaults is hosting, which makes visitors read-only.

    Attributes
    ----------
    address : that to listen on.
    public_url : what visitors type, if that is another, as behind a proxy.
    passwords : by the name of each who can log in.
    """

    port: int
    address: str = LOOPBACK
    public_url: str = ""
    passwords: dict[str, str] = field(default_factory=dict, repr=False)

    def __post_init__(self) -> None:
        if self.public_url and not re.fullmatch(PUBLIC_URL, self.public_url, re.I | re.A):
            raise InputError("Write --public-url like https://maps.example.org/ecotone/.")
        if not self.public_url and (self.address in ("", "0.0.0.0") or ":" in self.address):
            raise InputError("With this --address, add --public-url: what visitors will type.")

    @property
    def is_hosted(self) -> bool:
        return bool(self._name != "localhost" or self.public_url or self.passwords)

    @property
    def url(self) -> str:
        """The address of Home."""
        return f"{(self.public_url or f'http://{self._name}:{self.port}').rstrip('/')}/"

    @property
    def prefix(self) -> str:
        return self._parts.path.rstrip("/")

    @property
    def host_names(self) -> list[str]:
        """The names that a request may call the server by."""
        return ["localhost", LOOPBACK, self._name, str(self._parts.hostname)]

    @property
    def origins(self) -> list[str]:
        """The `name:port` of the pages that may connect."""
        parts = self._parts
        # Browsers leave out a usual port, and Bokeh then takes it for 80.
        port = parts.port if parts.port not in (None, *USUAL_PORTS) else 80
        return [f"localhost:{self.port}", f"{LOOPBACK}:{self.port}", f"{parts.hostname}:{port}"]

    @property
    def _name(self) -> str:
        return "localhost" if self.address == LOOPBACK else self.address.lower()

    @property
    def _parts(self) -> SplitResult:
        return urlsplit(self.url)


def read_passwords(path: Path) -> dict[str, str]:
    """Panel's credentials file: a JSON object of names and passwords."""
    try:
        passwords = json.loads(path.read_bytes())
    except OSError as error:
        # Its name is not repeated, in case a password was typed there.
        raise InputError(f"--users must name a JSON file: {error.strerror}.") from None
    except ValueError:
        passwords = None
    if not (isinstance(passwords, dict) and passwords):
        raise InputError(f'{path}: write it as JSON, like {{"NAME": "PASSWORD"}}.')
    for name, password in passwords.items():
        if name in ("", "guest"):  # Panel's name for whoever has not logged in
            raise InputError(f"{path}: {name!r} cannot be a user's name.")
        if not (isinstance(password, str) and len(password) >= SHORTEST_PASSWORD):
            raise InputError(
                f"{path}: give {name} a password of {SHORTEST_PASSWORD} characters or more."
            )
    return passwords
