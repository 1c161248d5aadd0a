"""The `radobs` command. Each command imports what it needs when it runs, so that `--help` is quick."""

import typer

from adapter.cli import (
    access,
    analyze,
    archive,
    check,
    demo,
    destinations,
    evaluate,
    mappings,
    messages,
    network,
    profiles,
    research,
    retry,
    review,
    serve,
    status,
    store,
    subscribe,
    train,
)

app = typer.Typer(
    help="Turn radiology reports into coded FHIR Observations.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(demo.demo)
app.command()(analyze.analyze)
app.command()(serve.serve)
app.command()(subscribe.subscribe)
app.command()(check.check)
app.command()(destinations.shadow)
app.command()(destinations.public_keys)
app.command()(status.status)
app.command()(retry.retry)
app.command()(profiles.profiles)
app.add_typer(messages.app, name="messages")
app.add_typer(mappings.app, name="mappings")
app.add_typer(archive.app, name="archive")
app.add_typer(review.app, name="review")
app.add_typer(store.app, name="store")
app.add_typer(research.app)
app.add_typer(network.app)
app.add_typer(access.app)
app.command()(train.train)
app.command()(evaluate.evaluate)
