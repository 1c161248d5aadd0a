"""`radobs serve`"""

import gc
import signal
import sys
import time
from contextlib import suppress
from typing import Annotated

import typer

from adapter.cli.options import Config, DataDir, Model, Threads, stopping_on_setup_errors


def serve(
    config: Config = None,
    data_dir: DataDir = None,
    mllp_port: Annotated[int | None, typer.Option(help="The port for HL7 messages.  [default: 2575]")] = None,
    http_port: Annotated[int | None, typer.Option(help="The port of the HTTP API.  [default: 8080]")] = None,
    fhir_url: Annotated[str | None, typer.Option(help="The base URL of the FHIR server to write to.")] = None,
    model: Model = None,
    threads: Threads = None,
) -> None:
    """Take reports over MLLP and HTTP, and write their findings."""
    from adapter import service, settings
    from adapter.errors import StoreError
    from adapter.logs import log, log_failure, mask_libraries
    from adapter.web.app import setup_link
    from adapter.web.credential import FILE_NAME, keep_link

    mask_libraries()
    sys.setswitchinterval(0.0001)  # an ACK waits for the interpreter several times while reports are being analysed
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with stopping_on_setup_errors(), suppress(KeyboardInterrupt):
        chosen = settings.load(
            config,
            feed={"port": mllp_port},
            destination={"url": fhir_url},
            data_dir=data_dir,
            http_port=http_port,
            model=model,
            threads=threads,
        )
        with service.running(chosen) as running:
            gc.freeze()  # else a full collection walks every library, while ACKs wait a tenth of a second
            for name, port in running.mllp_ports.items():
                log.info("taking MLLP", feed=name, address=f"{chosen.feeds[name].host}:{port}")
            token_file = None if chosen.api_token else str(chosen.data_dir / FILE_NAME)
            log.info("taking HTTP", address=f"{chosen.http_host}:{running.http_port}", token_file=token_file)
            try:
                if link := setup_link(chosen, running.http_port):
                    # It is a secret, and under a supervisor what is printed goes into a log.
                    shown = link if sys.stdout.isatty() else f"the link in {keep_link(chosen.data_dir, link)}"
                    typer.echo(f"There is no admin yet. To make one, open {shown}")
            except (OSError, StoreError) as error:  # such as a full disk; messages are already being taken
                log_failure("no link to make an admin: restart for a new one", error)
            while True:
                time.sleep(3600)
    log.info("stopped")
