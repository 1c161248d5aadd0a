"""Errors, sorted by what the caller can do next. Their messages may quote patient data: show them, never log them."""


class RadobsError(Exception):
    pass


class SetupError(RadobsError):
    """The settings or the installation are wrong: stop, and tell the operator."""


class UnreadableError(RadobsError):
    """This input cannot be used: park it, and go on with the next."""


class DeliveryError(RadobsError):
    """A call to another system failed. `status` is HTTP's, if there was an answer."""

    in_doubt_since: float | None = None  # when a write left that may yet be applied, by `time.monotonic`

    def __init__(self, reason: str, *, status: int | None = None) -> None:
        super().__init__(reason)
        self.status = status


class RefusedError(DeliveryError):
    """Sending the same again would not help: park the report."""


class NotYetError(DeliveryError):
    """This report may go through later, and others may go now."""


class UnavailableError(NotYetError):
    """The destination takes nothing at present: leave it alone for a while."""

    def __init__(self, reason: str, retry_after: float = 0, *, status: int | None = None) -> None:
        super().__init__(reason, status=status)
        self.retry_after = retry_after


class StoreError(RadobsError):
    """The database is away or full, or a lock in it was lost. The input is not at fault: repeat the step later."""
