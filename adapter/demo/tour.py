"""A temporary service, used as a hospital would: HL7 in through the socket, Observations out through the API."""

import time
from importlib.resources import files
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from hl7.client import MLLPClient

from adapter import service
from adapter.cli.terminal import print_line, print_table
from adapter.errors import SetupError
from adapter.inbound import er7, oru
from adapter.settings import MAIN, Feed, Settings
from fhir_profiles.elements import Json
from mappings.systems import SNOMED

HOST = "127.0.0.1"
PATIENCE = 120  # seconds for one report


def run() -> None:
    with TemporaryDirectory() as folder:
        # Not validated, so that a site's RADOBS_* variables cannot send these reports to its EHR.
        settings = Settings.model_construct(data_dir=Path(folder), http_port=0, feeds={MAIN: Feed(port=0)})
        with service.running(settings) as running:
            _tour(running)
    print_line("The correction withdrew the effusion. Negated findings and the indication wrote nothing.")
    print_line("Next: `radobs analyze FILE` reads your own reports, and `radobs serve` runs the service.")


def _tour(running: service.Service) -> None:
    url, headers = f"http://{HOST}:{running.http_port}", {"Authorization": f"Bearer {running.token}"}
    with (
        MLLPClient(HOST, running.mllp_ports[MAIN]) as sender,
        httpx.Client(base_url=url, headers=headers, trust_env=False) as api,
    ):
        for lines in (files(__package__) / "messages.hl7").read_text("utf-8").split("\n\n"):
            _show(lines.replace("\n", "\r").encode(), sender, api)


def _show(message: bytes, sender: MLLPClient, api: httpx.Client) -> None:
    reports = oru.read(message, Feed())
    assert isinstance(reports, list)
    report, answer = reports[0], er7.parse(sender.send_message(message), "utf-8")[1].get(1)
    patient = report.patient.matchable[0]
    print_line()
    print_line(f"{report.procedure}, patient {patient.value}, {report.status}: sent over MLLP, ACK {answer}", "bold")
    print_line(" ".join(report.text.split()), "dim")
    _wait(api)
    found = api.get("/fhir/Observation", params={"patient.identifier": patient.token}).raise_for_status().json()
    rows = [_row(entry["resource"]) for entry in found.get("entry", ())]
    print_table(("Observation", "SNOMED CT", "Status", "Details"), rows)


def _wait(api: httpx.Client) -> None:
    deadline = time.monotonic() + PATIENCE
    while api.get("/api/status").raise_for_status().json()["queued"]:
        if time.monotonic() > deadline:
            raise SetupError(f"the report was not processed in {PATIENCE} seconds")
        time.sleep(0.05)


def _row(observation: Json) -> tuple[str, ...]:
    code = next((each["code"] for each in observation["code"].get("coding", ()) if each["system"] == SNOMED), "")
    site = [observation["bodySite"]["text"]] if "bodySite" in observation else []
    summary = "valueCodeableConcept" not in observation
    details = ", ".join(filter(None, [*site, *(_detail(each, summary) for each in observation["component"])]))
    return observation["code"]["text"], code, observation["status"], details


def _detail(component: Json, named: bool) -> str | None:
    if "valueQuantity" in component:
        return f"{component['valueQuantity']['value']:g} mm"
    value: str = component["valueCodeableConcept"]["text"].lower()
    if named:
        return f"{component['code']['text'].lower()} {value}"
    return None if value == "indeterminate" else value
