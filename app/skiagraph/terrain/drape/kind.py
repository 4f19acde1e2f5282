"""Orthophotos, as a kind of data."""

from skiagraph.files.kinds import InputKind
from skiagraph.terrain.drape.load import load_drape

KIND = InputKind(
    key="drape",
    name="an orthophoto",
    title="Orthophotos",
    patterns="*.tif *.tiff *.jp2 *.jpg *.jpeg *.png *.webp *.vrt *.img *.gpkg",
    load=load_drape,
)
