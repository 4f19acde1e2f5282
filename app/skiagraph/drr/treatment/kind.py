"""Plans, as a kind of data."""

from skiagraph.drr.treatment.plan import load_plan
from skiagraph.files.kinds import InputKind

KIND = InputKind(key="plan", name="an RT Plan", title="RT Plans", patterns="*.dcm", load=load_plan)
