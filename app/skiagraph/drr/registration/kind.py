"""X-rays, as a kind of data."""

from skiagraph.drr.registration.xrays import load_xray
from skiagraph.files.kinds import InputKind

KIND = InputKind(
    key="xray", name="an X-ray", title="X-rays", patterns="*.dcm *.png *.tif *.tiff *.jpg", load=load_xray
)
