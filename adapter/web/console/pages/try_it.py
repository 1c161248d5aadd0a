"""Pasting a report to see what comes of it."""

from typing import Annotated

from fastapi import APIRouter, Body, Form, HTTPException, Response

from adapter.review import trying
from adapter.review.opening import coder_in_force
from adapter.review.records import ReviewError
from adapter.web.console import Action, Entry, Viewer, Visit, as_json, render, returns
from adapter.web.console.pages.reports import pretty

NAVIGATION = Entry(title="Try it", path="/console/try")
EXAMPLES = {
    "Chest CT": """CT CHEST
INDICATION: Cough. Concern for pneumonia.
FINDINGS: The 9 mm solid nodule in the right upper lobe has grown, previously 6 mm. New small left pleural effusion. \
Left lower lobe opacity may represent atelectasis. No pneumothorax.
IMPRESSION: Growing right upper lobe nodule. Lung-RADS 4B. Follow-up CT in 3 months is recommended.""",
    "Head CT": """CT HEAD WITHOUT CONTRAST
FINDINGS: New acute 8 mm left subdural hematoma with 4 mm of midline shift. Stable old right cerebellar infarct. \
No hydrocephalus. No skull fracture.""",
    "Chinese": "检查所见：右肺上叶见结节影，直径约8mm，边缘光滑。左侧胸腔少量积液。纵隔未见肿大淋巴结。",
}

router, api = APIRouter(), APIRouter()


@router.get("/try")
def page(visit: Viewer) -> Response:
    return _page(visit, "", [])


@router.post("/try")
def result(visit: Viewer, text: Annotated[str, Form()] = "") -> Response:
    try:
        return _page(visit, text, _tried(visit, text))
    except ReviewError as error:
        return _page(visit, text if len(text) <= 2 * trying.LONGEST else "", [], error)


@api.post("/try", responses=returns(list[trying.Trial]))
def try_it(visit: Viewer, text: Annotated[str, Body(embed=True)]) -> Response:
    """Read a report, an HL7 message or a FHIR resource. Nothing is stored or sent."""
    try:
        return as_json(_tried(visit, text))
    except ReviewError as error:
        raise HTTPException(413 if len(text) > trying.LONGEST else 400, str(error)) from None


def _tried(visit: Visit, text: str) -> list[trying.Trial]:
    with visit.database.read() as tx:
        coder = coder_in_force(tx)
    trials = trying.try_text(text, visit.request.app.state.analyzer, coder, visit.settings)
    visit.audit(Action.VIEW, "pasted text", characters=len(text))
    return trials


def _page(visit: Visit, text: str, trials: list[trying.Trial], error: Exception | None = None) -> Response:
    context = {"text": text, "trials": trials, "error": error, "examples": EXAMPLES, "longest": trying.LONGEST}
    return render(visit, "try.html", 400 if error else 200, pretty=pretty, **context)
