"""The text layer of a PDF."""

import logging
import time
from io import BytesIO

from adapter.errors import UnreadableError
from adapter.inbound.documents.limits import check, tidy

MAX_PAGES = 100
MAX_STREAM = 4_000_000  # bytes of one PDF stream, inflated; images are never inflated
MAX_PDF_SECONDS = 5  # of this thread's processor time, so a busy machine refuses no more than an idle one


def pdf_text(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the document
    streams = ("zlib", "lzw", "run_length", "brotli", "ascii85", "array_based_stream")
    limits = {f"{kind}_maximum_output_length": MAX_STREAM for kind in streams}
    deadline = time.thread_time() + MAX_PDF_SECONDS

    def check_time(*_: object) -> None:
        if time.thread_time() > deadline:
            raise UnreadableError(f"the PDF takes more than the limit of {MAX_PDF_SECONDS} seconds to read")

    try:
        with pypdf.apply_configuration(pypdf.Configuration().with_overwrites(**limits)):
            pages, texts = pypdf.PdfReader(BytesIO(data)).pages, []
            check(len(pages), MAX_PAGES, "pages")
            for page in pages:
                texts.append(page.extract_text(visitor_operand_before=check_time))
                check_time()
    except UnreadableError:
        raise
    except pypdf.errors.LimitReachedError:
        raise UnreadableError(f"the PDF is over a limit, such as {MAX_STREAM:,} bytes for an inflated stream") from None
    except Exception as error:  # pypdf raises all kinds on a damaged file
        raise UnreadableError(f"the PDF is damaged or needs a password ({type(error).__name__})") from None
    return tidy("\n".join(texts))
