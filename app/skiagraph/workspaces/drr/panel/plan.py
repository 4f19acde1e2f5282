"""Choosing an RT Plan, and one of its beams."""

from skiagraph.drr.aiming import check_plan
from skiagraph.drr.params import DrrParams
from skiagraph.drr.treatment.plan import PlannedBeam
from skiagraph.ui.controls import Choice
from skiagraph.ui.host import Host
from skiagraph.ui.input_chooser import InputChooser
from skiagraph.ui.session import Session
from skiagraph.volume.model import Volume

# All of them would overrule the beam.
_AS_PLANNED = {
    **dict.fromkeys(
        ("gantry_angle", "couch_angle", "collimator_angle", "jaws", "isocentre", "source_to_axis")
    ),
    **{"geometry": None, "translation": (0, 0, 0), "mirrored": False, "control_point": 0},
}


class PlanChooser(InputChooser):
    def __init__(self, session: Session[Volume, DrrParams], host: Host) -> None:
        super().__init__(
            session, host, "plan_file", check=check_plan, resets={**_AS_PLANNED, "plan_beam": None}
        )
        self._beams: tuple[PlannedBeam, ...] = ()
        self.beam = Choice()
        self.beam.setAccessibleName("Beam of the plan")
        self.beam.setToolTip("The beam to look along")
        self.grid.addWidget(self.beam, 2, 0, 1, 2)
        self.beam.activated.connect(
            lambda index: session.set(**_AS_PLANNED, plan_beam=self._beams[index].number)
        )
        session.frame_changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        facts = self._session.frame.facts if self._session.frame else None
        beams = facts.plan.beams if facts and facts.plan else ()
        self.beam.setVisible(bool(beams))
        if beams is not self._beams:
            self._beams = beams
            self.beam.clear()
            self.beam.addItems([beam.title for beam in beams])
        if facts and facts.aim.beam:
            self.beam.setCurrentIndex([beam is facts.aim.beam for beam in beams].index(True))
