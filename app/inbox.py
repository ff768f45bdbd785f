"""The address that browsers upload to. Files go straight to disk, piece by piece."""

import secrets
from typing import IO, ClassVar
from weakref import WeakValueDictionary

from tornado.web import HTTPError, RequestHandler, stream_request_body

from analysis.errors import InputError
from analysis.start import uploads
from app import access

ROUTE = r"/upload/([\w-]+)"


class Inbox:
    """One page's uploads. Only that page is told the `address`, so no other site can use it."""

    open: ClassVar[WeakValueDictionary[str, "Inbox"]] = WeakValueDictionary()

    def __init__(self) -> None:
        access.require_change()
        self.open[token := secrets.token_urlsafe()] = self
        self.address = f"upload/{token}"
        self.delivery: uploads.Delivery | None = None
        self.fault = ""

    def take(self) -> uploads.Delivery | None:
        """What has arrived; the next file begins a new delivery."""
        delivery, self.delivery = self.delivery, None
        return delivery

    def abandon(self, fault: str = "") -> None:
        """Delete what has arrived."""
        self.fault = self.fault or fault
        if delivery := self.take():
            delivery.discard()


@stream_request_body
class UploadHandler(RequestHandler):
    """`PUT /upload/TOKEN?name=NAME` with one file's bytes."""

    SUPPORTED_METHODS = ("PUT",)
    _file: IO[bytes] | None = None

    def prepare(self) -> None:
        if (inbox := Inbox.open.get(self.path_args[0])) is None or not self._may_change():
            raise HTTPError(403)
        self._inbox, name = inbox, self.get_query_argument("name", strip=False)
        # The delivery's own limit applies instead, which gives its reason.
        self.request.connection.set_max_body_size(2**62)  # type: ignore[union-attr]
        try:
            self._delivery = inbox.delivery = inbox.delivery or uploads.Delivery()
            claimed = self.request.headers.get("Content-Length", "")
            self._file = self._delivery.create(name, int(claimed) if claimed.isdecimal() else 0)
        except (InputError, OSError) as error:
            self._refuse(error)

    def data_received(self, chunk: bytes) -> None:
        try:
            if self._file:
                self._delivery.write(self._file, chunk)
        except (InputError, OSError) as error:
            self._refuse(error)

    def put(self, token: str) -> None:
        if self._file:
            self._close()

    def on_connection_close(self) -> None:
        if self._file:  # half a file is no file
            self._close()
            self._inbox.abandon()
        super().on_connection_close()

    def _may_change(self) -> bool:
        if not access.users:
            return access.users is None
        user = self.application.auth_provider.get_user(self)  # type: ignore[attr-defined]
        return user in access.users

    def _close(self) -> None:
        file, self._file = self._file, None
        if file:
            file.close()

    def _refuse(self, error: Exception) -> None:
        self._close()
        self._inbox.abandon(str(error))
        self.set_status(400)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.finish(str(error))
