"""`lapse data`."""

import sys
from typing import Annotated

import typer


def data(
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The set to download.")] = None,
) -> None:
    """List the public data sets, or download one and print its files."""
    from scenarios.downloads import PUBLIC_SETS, cached_path, download
    from tui.cli.progress import ProgressBar

    if name is None:
        for public in PUBLIC_SETS.values():
            folder = cached_path(public.name)
            print(f"{public.name}: {public.description}")
            print(f"  {public.credit}; licence: {public.licence}")
            print(f"  in {folder}" if folder else f"  download it with: lapse data {public.name}")
        return
    if not (folder := cached_path(name)):
        with ProgressBar() as progress:
            progress.on_phase(f"Downloading {name}")
            folder = download(name, progress.on_progress)
    print(*sorted(folder.iterdir()), sep="\n")
    print("Use one with: --set data=FILE", file=sys.stderr)
