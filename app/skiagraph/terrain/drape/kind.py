"""Orthophotos, as a kind of data."""

from skiagraph.files.kinds import InputKind

KIND = InputKind(key="drape", name="an orthophoto", title="Orthophotos", patterns="*.tif *.tiff", load=list)
