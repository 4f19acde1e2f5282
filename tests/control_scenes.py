"""For each workspace, a file and the states in which, between them, all of its controls are shown.

A scene is a change of parameters, or a function of the user. The files of `test_random_actions` are there.
"""

import json

import numpy as np
import tifffile
from PIL import Image

import skiagraph as sg
from oracles.ellipsoids import ball, orbit, projections
from oracles.therapy import write_ct, write_plan
from skiagraph.drr.registration.fit import Fit
from skiagraph.filters.notation import parse_step
from skiagraph.filters.steps import STEPS
from skiagraph.flame.editing.edits import new_flame
from skiagraph.flame.editing.pack import choosing_layer, with_new_layer
from skiagraph.recon.kind import KIND
from skiagraph.ui.bench.user import wait_until
from skiagraph.workspaces.flame.panel.curves import CurveEditor

SQUARE = [(99, 99), (99, 300), (300, 300), (300, 99), (99, 99)]


def drr(folder):
    write_ct(folder / "ct", "HFS")
    write_plan(folder / "plan.dcm", "HFS")
    ct, size = sg.load_volume(folder / "ct"), {"size": (48, 48)}
    sg.save_volume(sg.Volume((ct.data == 0).astype(np.uint8), affine=ct.affine), folder / "labels.nrrd")
    geometry = sg.drr.view(ct, **size)
    np.save(folder / "xray.npy", sg.drr.project(ct, geometry=geometry, backend="cpu"))

    def labelled(user):
        user.window.session.set(label_file=str(folder / "labels.nrrd"), materials={1: "iodine"}, **size)
        user.settle(finished=True)
        user.window.panel.structures.list.setCurrentRow(0)

    def misaligned(user):
        left_out = [(0, [(0, 0), (0.2, 0), (0, 0.2)])]
        user.window.session.set(xray_file=str(folder / "xray.npy"), geometry=geometry, left_out=left_out)
        fit = Fit(np.eye(4), 0, False, "No fit.", np.eye(4), [(np.eye(4), 0)], [])
        user.window.panel.alignment._found(user.params, fit)

    return folder / "ct", [
        {"photons": 1e4, "values": "raw", **size},
        {"kvp": 80, "mas": 1, "scatter": True, "processed": True, **size},
        {"plan_file": str(folder / "plan.dcm"), **size},
        labelled,
        misaligned,
    ]


def filters(folder):
    frames = np.random.default_rng(0).integers(0, 255, (2, 2, 9, 10, 11), np.uint8)
    tifffile.imwrite(
        folder / "cells.ome.tif",
        frames,
        metadata={"axes": "TCZYX"} | {f"PhysicalSize{axis}": 1 for axis in "XYZ"},
    )

    def of_a_ct(user):
        session = user.window.session
        session.load(sg.Volume(frames[0, 0].astype(np.int16), hounsfield=True), user.params, session.source)

    def ending_in(kind):
        def scene(user):
            before = ["gaussian", "threshold"][: 1 + (kind.gives != "values")]
            user.window.session.set_params(user.params.with_steps([*map(parse_step, before)]))
            user.window.panel.steps.add(kind)

        return scene

    def reordering(user):
        ending_in(STEPS["gaussian"])(user)
        user.window.panel.steps.list.setCurrentRow(0)

    return folder / "cells.ome.tif", [reordering, of_a_ct, *map(ending_in, STEPS.values())]


def terrain(folder):
    (folder / "plot.geojson").write_text(json.dumps({"type": "Polygon", "coordinates": [SQUARE]}))
    Image.new("RGB", (90, 70), "green").save(folder / "photo.png")
    day = {"latitude": 36, "longitude": -80, "whole_year": False, "step_minutes": 120}

    def on_a_roof(user):
        zones = str(folder / "plot.geojson")
        user.window.session.set(layer="irradiation", panel_tilt=30, zones_file=zones, days=15, **day)
        user.settle()
        panel = user.window.panel
        panel.horizon.go_to((200, 200))
        panel.roofs.chosen = 0
        panel.roofs.refresh()
        wait_until(lambda: not panel.roofs.plot.isHidden(), 200)

    return folder / "hills.asc", [
        {"view_3d": True, "drawn": [{"corners": SQUARE[:4], "height": 20}]},
        {"sun_from": "time", **day},
        {"layer": "viewshed", "at": SQUARE[::2], "drape_file": str(folder / "photo.png")},
        on_a_roof,
    ]


def flame(folder):
    triangle = new_flame().resized(32, 18).replace(quality=1)
    plain = triangle.replace(depth_of_field=0.1, point_focus=True)
    coloured = plain.xforms[0].replace(variations=[sg.flame.Variation(name="dc_linear")], chaos=(1, 2, 1))
    plain = plain.replace(
        xforms=[coloured, *plain.xforms[1:]], curves=[[(0, 0), (0.5, 0.6), (1, 1)], (), (), ()]
    )

    def keyed(program):
        def scene(user):
            session = user.window.session
            keys = [plain.replace(program=program, time=time) for time in (0, 9)]
            session.load(keys, session.engine.params(flame=keys[0], quality=1), session.source)
            session.set_params(choosing_layer(with_new_layer(user.params), 0))
            user.window.panel.selection.choose(0)
            user.window.panel.findChild(CurveEditor).channel.setCurrentIndex(0)

        return scene

    def with_a_failed_job(user):
        queue = user.window.panel._exporter.queue
        user.window.session.set(quality=1)
        queue.pause.setChecked(True)
        for job in queue._queue.jobs():
            queue._queue.cancel(job.id)
        (folder / "gone").mkdir(exist_ok=True)
        for name in ("gone/a.png", "gone/b.png", "gone/c.png"):
            sg.export_flames([triangle], folder / name, queue=True)
        (folder / "gone").rmdir()
        (folder / "gone").touch()
        for _ in range(2):
            queue._queue.run_next("cpu")
        (folder / "gone").unlink()
        queue.poll()
        queue.list.setCurrentItem(queue.list.topLevelItem(1))

    sg.flame.save_flames(plain, folder / "plain.flame")
    return folder / "plain.flame", [keyed("jwildfire"), keyed("fractorium"), with_a_failed_job]


def recon(folder):
    views = orbit(np.arange(0, 360, 15), (16, 12), 1, 100, 150)
    np.save(folder / "scan.npy", 900 * np.exp(-projections([ball((1, 0, 0), 3, 0.1)], views)))
    options = {"source_to_axis": 100, "source_to_detector": 150, "pixel_pitch": 1, "arc": 360}
    scan = sg.load_scan(folder / "scan.npy", **options, logged=False)
    KIND.keep(scan, lambda suffix: folder / f"kept{suffix}")
    small = {"shape": (8, 8, 8), "spacing": 1, "iterations": 2}
    return folder / "kept.npy", [{"hounsfield": True, **small}, {"method": "tv", **small}]


SCENES = {scenes.__name__: scenes for scenes in (drr, filters, terrain, flame, recon)}
