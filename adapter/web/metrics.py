"""Prometheus metrics. Labels are names from the settings: never a reason, which may quote a patient's number."""

from collections.abc import Iterator

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, Metric, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from adapter import monitoring
from adapter.pipeline import RELEASE
from adapter.settings import HOOK, Settings
from adapter.store.flows import Flow
from adapter.web.visit import Monitor

router = APIRouter()


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(visit: Monitor) -> Response:
    """Every replica gives the same figures, which are those of the store."""
    state = _State(monitoring.snapshot(visit.database, visit.settings), visit.settings)
    return Response(generate_latest(state), media_type=CONTENT_TYPE_LATEST)


class _State(Collector):
    def __init__(self, state: monitoring.Snapshot, settings: Settings) -> None:
        self._state, self._feeds = state, {*settings.feeds, HOOK}

    def collect(self) -> Iterator[Metric]:
        state = self._state
        feeds = {name: flow for name, flow in state.feeds.items() if name in self._feeds}  # a removed one is not silent
        yield _gauge("build_info", "The release that answered.", "version", {RELEASE: 1})
        received = CounterMetricFamily("radobs_feed_messages", "Messages stored, without resends.", labels=["feed"])
        for name in feeds:
            received.add_metric([name], state.received.get(name, 0))
        yield received
        yield from self._flows("feed", feeds, "messages")
        yield from self._flows("destination", state.destinations, "reports")
        up = {name: float(not flow.down) for name, flow in state.destinations.items()}
        yield _gauge("destination_up", "0 while it takes nothing.", "destination", up)
        for name, about, value in (
            ("analysis_backlog", "Reports that wait for the model.", state.unplanned),
            ("analysis_oldest_seconds", "The age of the oldest of them.", self._age(state.unplanned_since)),
            ("analysis_parked", "Reports that need a person.", state.parked_reports),
            ("sweep_failing", "1 if the last search of the FHIR source failed.", bool(state.sweep_error)),
        ):
            yield GaugeMetricFamily(f"radobs_{name}", about, value)

    def _flows(self, kind: str, flows: dict[str, Flow], items: str) -> Iterator[Metric]:
        for name, about, value in (
            ("last_hour", f"The {items} that passed in the last 60 minutes.", lambda flow: flow.hourly[-1]),
            ("latest_timestamp_seconds", "When the last one passed; 0 if none has.", lambda flow: flow.latest or 0),
            ("backlog", f"The {items} on their way or to be tried again.", lambda flow: flow.backlog),
            ("failing", "Those of the backlog whose last attempt failed.", lambda flow: flow.failing),
            ("oldest_seconds", "The age of the oldest in the backlog.", lambda flow: self._age(flow.oldest)),
            ("parked", f"The {items} that need a person.", lambda flow: flow.parked),
        ):
            yield _gauge(f"{kind}_{name}", about, kind, {key: value(flow) for key, flow in flows.items()})

    def _age(self, since: float | None) -> float:
        return max(self._state.now - since, 0) if since else 0


def _gauge(name: str, about: str, label: str, values: dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"radobs_{name}", about, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family
