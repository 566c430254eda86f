"""`dbgctl clean`."""

from typing import Annotated

import typer

from cli import options


def clean(
    cache: Annotated[
        bool,
        typer.Option(
            "--cache", help="Empty the cache on this computer, and leave the device alone."
        ),
    ] = False,
    device: options.Device = None,
    adb_host: options.AdbHost = None,
    adb_port: options.AdbPort = None,
) -> None:
    """Remove what dbgctl left on a device.

    That is its servers and pushed files. Whatever another run is using stays, and so
    does all that dbgctl did not make.
    """
    from cli.job.inputs import connection
    from lldbscripts.report.safe import one_line
    from remote.deploy.clean import clean as clean_device
    from remote.deploy.clean import clean_cache
    from remote.devices.select import open_device

    if cache:
        removed = clean_cache()
    else:
        removed = clean_device(open_device(connection(device, adb_host, adb_port)))
    print("\n".join(f"removed {one_line(thing)}" for thing in removed) or "nothing to remove")
