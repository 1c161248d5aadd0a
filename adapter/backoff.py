"""How long to leave another system alone after a failure."""

from adapter.errors import DeliveryError, UnavailableError

LONGEST_PAUSE = 30  # seconds between tries of a system that is down
LONGEST_WAIT = 900  # seconds between tries of one report
LONGEST_RETRY_AFTER = 6 * 3600


def pause_after(error: DeliveryError, failures: int) -> float:
    """In seconds. `failures` counts those before this one."""
    if isinstance(error, UnavailableError):
        return max(min(wait_after(failures), LONGEST_PAUSE), min(error.retry_after, LONGEST_RETRY_AFTER))
    return wait_after(failures)


def wait_after(failures: int) -> float:
    """For one report, while the others go on."""
    return min(float(1 << min(failures, 16)), LONGEST_WAIT)
