"""`widemargin playground`."""

import webbrowser

import click


@click.command()
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=8765,
    show_default=True,
    help="0 takes any free port.",
)
@click.option("--browser/--no-browser", default=True, help="Whether to open the page.")
def playground(port: int, browser: bool) -> None:
    """Move points on a local page, and watch the solver follow."""
    from widemargin.playground.server import listen

    server = listen(port)
    address = f"http://{server.host}:{server.port}/"
    click.echo(f"The playground is at {address}\nPress Ctrl-C to stop it.")
    if browser:
        webbrowser.open(address)
    server.serve_forever()
