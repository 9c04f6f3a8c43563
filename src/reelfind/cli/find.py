"""`reelfind find`."""

from itertools import zip_longest
from pathlib import Path
from typing import Annotated

import typer

from reelfind.cli import common, output

commands = typer.Typer()


@commands.command()
def find(
    images: Annotated[list[Path] | None, typer.Argument(metavar="IMAGE...", show_default=False)] = None,
    box: Annotated[
        list[str] | None, typer.Option(metavar="X,Y,W,H", help="In pixels; one for each picture, in order.")
    ] = None,
    mask: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="White on the thing; one for each picture.")
    ] = None,
    text: Annotated[str | None, typer.Option(metavar="WORDS", help="Alone or with pictures.")] = None,
    topics: Annotated[Path | None, typer.Option(metavar="FILE", help="A table of several things.")] = None,
    exact: Annotated[bool, typer.Option("--exact", help="Read the video for ends to the frame.")] = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="fused, keypoints, appearance, meaning, votes or votes-exact.")
    ] = "fused",
    option: common.MethodOptions = None,
    top: common.TopOption = None,
    within: common.InOption = None,
    start: common.FromOption = None,
    end: common.ToOption = None,
    save: common.SaveOption = None,
    replace: common.ReplaceOption = False,
    format: output.FormatOption = None,
    destination: output.OutputOption = None,
    maybes: output.MaybesOption = False,
    shots: output.ShotsOption = None,
    padding: output.PaddingOption = 0.0,
    cluster: common.ClusterOption = None,
    library: common.LibraryOption = None,
) -> None:
    """Find where a thing appears, from pictures of it or from words."""
    images, masks, boxes = images or [], mask or [], [common.parse_box(one) for one in box or []]
    if topics and (images or text):
        raise typer.BadParameter("give --topics or pictures and words, not both")
    if not (topics or images or (text and text.strip())):
        raise typer.BadParameter("give a picture, --text or --topics")
    if max(len(boxes), len(masks)) > len(images):
        raise typer.BadParameter("there are more boxes or masks than pictures")
    scope, options = common.parse_scope(within, start, end), common.parse_pairs(option)
    output.check_output(
        format, destination, topics, shots, *images, *masks, *output.pictures_in(topics, destination)
    )
    common.check_saving(save, replace)

    from reelfind.types import Box, Sample

    opened = common.open_library(library)
    results = opened.find(
        [Sample(*sample) for sample in zip_longest(images, [Box(*one) for one in boxes], masks)],
        text=text,
        topics=topics,
        method=method,
        top=top,
        exact=exact,
        scope=scope,
        options=options,
        cluster=cluster,
        save=save,
        replace=replace,
    )
    output.show(opened, results, format, destination, maybes, shots, padding)
