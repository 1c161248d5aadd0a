"""Where every filter form is sent, to be turned into a link that shows nothing of what was typed."""

from fastapi import APIRouter, Response

from adapter.web.console import Viewer, redirect

router = APIRouter()


@router.post("/search")
async def search(visit: Viewer) -> Response:
    async with visit.request.form() as form:
        fields = [(name, str(value).strip()) for name, value in form.multi_items() if name not in ("csrf", "_to")]
        return redirect(visit, visit.request.app.state.seal.link(str(form.get("_to")), fields))
