"""The research rows of reports that only an archive has, under other mappings. No model runs, and nothing is sent."""

from adapter.archive import cases, preparing
from adapter.archive.batch import Staged
from adapter.results import Result
from adapter.store import results, staging
from adapter.store.database import Database
from mappings.coder import Coder

AT_ONCE = 128  # reports in a write, which a running service waits for


def recode(database: Database, coder: Coder) -> None:
    """A report that a job or the service has taken up since it was read is left to them."""
    after = ""
    while True:
        with database.read() as tx:
            page = staging.coded_otherwise(tx, coder.version, after, AT_ONCE)
        if not page:
            return
        made = {each: _result(each, coder) for each in page}
        with database.write() as tx:
            still = staging.coded_otherwise(tx, coder.version, after, AT_ONCE)
            results.replace(tx, [result for each in still if (result := made.get(each))])
        after = page[-1].id


def _result(staged: Staged, coder: Coder) -> Result | None:
    case = cases.of_staged(staged)
    return preparing.planned(case, case.known_analysis(staged.model or ""), {}, coder).result
