"""Polygons and points, as a kind of data."""

from skiagraph.files.kinds import InputKind
from skiagraph.files.reading_options import ReadingOption
from skiagraph.terrain.features.load import load_features

KIND = InputKind(
    key="features",
    name="a file of polygons or points",
    title="Polygons and points",
    patterns="*.geojson *.json *.gpkg *.shp *.zip *.csv",
    load=load_features,
    options=(
        ReadingOption("layer", "Layer", "text", "which layer of a GeoPackage, or which file of a zip"),
        ReadingOption("height_field", "Height field", "text", "the field that holds the heights"),
    ),
)
