"""The queue of findings that wait for a person, and the training data that reviews give."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from adapter.review import training
from adapter.review.opening import coder_in_force
from adapter.store import reviews
from adapter.web.console import Action, Entry, Reviewer, Viewer, as_json, render, returns

NAVIGATION = Entry(title="Review", path="/console/review", also=("/console/reports",))
PAGE = 50

router, api = APIRouter(), APIRouter()

After = Annotated[int, Query(ge=0, lt=2**62, description="The `place` of the last finding seen.")]


@router.get("/review")
def page(visit: Viewer, after: After = 0) -> Response:
    with visit.database.read() as tx:
        found, counts, names = reviews.queued(tx, PAGE + 1, after), reviews.counts(tx), coder_in_force(tx).displays
    visit.audit(Action.SEARCH, "review queue")
    later = found[PAGE - 1].place if len(found) > PAGE else None
    return render(visit, "review.html", found=found[:PAGE], later=later, counts=counts, names=names["concept"])


@api.get("/review/queue", responses=returns(list[reviews.Queued]))
def review_queue(visit: Viewer, after: After = 0, limit: Annotated[int, Query(ge=1, le=1000)] = 100) -> Response:
    """Critical findings that nobody has reviewed, then held and reopened ones; each oldest first."""
    visit.audit(Action.SEARCH, "review queue")
    with visit.database.read() as tx:
        return as_json(reviews.queued(tx, limit, after))


@router.get("/review/training")
@api.get("/review/training", response_class=StreamingResponse)
def training_data(visit: Reviewer) -> Response:
    """The reviewed passages, as a file for `radobs train`."""
    headers = {"Content-Disposition": 'attachment; filename="radobs-reviews.txt"'}
    return StreamingResponse(training.export(visit.database, visit.who), headers=headers, media_type="text/plain")
