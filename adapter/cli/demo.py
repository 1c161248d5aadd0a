"""`radobs demo`"""

from adapter.cli.options import stopping_on_setup_errors


def demo() -> None:
    """Send fictional reports over MLLP to a temporary service, and show the Observations."""
    from adapter.demo import tour

    with stopping_on_setup_errors():
        tour.run()
