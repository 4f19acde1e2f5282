"""Registration to one X-ray, and gradients through PyTorch, against nanodrr with its Triton kernels.

python benchmarks/register_nanodrr.py [STARTS [MM ...]]
"""

import statistics
import sys
from functools import partial

import numpy as np
import torch
from drr_nanodrr import difference, wall_s
from nanodrr.data import Subject
from nanodrr.drr import DRR
from nanodrr.metrics import MultiscaleNormalizedCrossCorrelation2d
from nanodrr.registration import Registration

from skiagraph.core.errors import collecting_notes
from skiagraph.device import card
from skiagraph.drr import Projector
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.pytorch import DifferentiableProjector
from skiagraph.workspaces.drr.bench_register import RIGHT_MM, starts, volumes, xrays
from skiagraph.xray.rays import Views
from skiagraph.xray.rigid import target_error

LEVELS = (64, 120, 1), (128, 100, 0.5), (256, 80, 0.1)  # pixels, steps of Adam, and its rate


def tensor(values):
    return torch.tensor(np.asarray(values), dtype=torch.float32, device="cuda")


class Peer:
    def __init__(self, volume, geometry):
        voxels = DifferentiableProjector(volume, geometry).attenuation.cuda()[None, None]
        self.centre, self.views = Gantry(volume).centre, Views.of([geometry])
        places = volume.affine, np.linalg.inv(volume.affine), Subject._make_voxel_to_grid(voxels.shape)
        self.subject = Subject(
            voxels, voxels, *map(tensor, places), tensor(self.centre), max_label=0, convert_to_mu=False
        ).cuda()
        right, down, centre, source = self.views.vectors[0]
        self.distance, self.camera = float(np.linalg.norm(centre - source)), np.eye(4)
        self.camera[:3] = np.column_stack([right, down, (centre - source) / self.distance, source])

    def module(self, start, side):
        pitch = float(self.views.pitch[0, 0]) * self.views.rows / side
        drr = DRR.from_carm_intrinsics(self.distance, pitch, pitch, 0, 0, side, side, dtype=torch.float32)
        camera, drr = tensor([np.linalg.solve(start, self.camera)]), drr.cuda()
        return Registration(self.subject, camera, drr.k_inv, drr.sdd, side, side).cuda()

    def register(self, picture, start):
        """The error and the time in ms after each step."""
        module, logged = self.module(start, LEVELS[0][0]), -tensor(picture).clamp(min=1e-6).log()[None, None]
        score = MultiscaleNormalizedCrossCorrelation2d([None, 9], [0.5, 0.5])
        poses, events = [], [torch.cuda.Event(enable_timing=True)]
        events[0].record()
        for side, steps, rate in LEVELS:
            module.rescale_(side / module.height)
            target = torch.nn.functional.adaptive_avg_pool2d(logged, side)
            groups = [{"params": [module._rot], "lr": 0.02 * rate}, {"params": [module._xyz], "lr": 3 * rate}]
            adam = torch.optim.Adam(groups, maximize=True, fused=True)
            for _ in range(steps):
                adam.zero_grad()
                score(target, module(backend="triton")).sum().backward()
                adam.step()
                poses.append(torch.cat([module._rot, module._xyz]).detach())
                events.append(torch.cuda.Event(enable_timing=True))
                events[-1].record()
        cameras = []
        for module._rot.data[0], module._xyz.data[0] in poses:
            cameras.append(module.pose.detach())
        found = self.camera @ np.linalg.inv(torch.cat(cameras).double().cpu().numpy())
        return target_error(found, np.eye(4), self.centre), [*map(events[0].elapsed_time, events[1:])]


def registrations(projector, peer, job, count, distances):
    """nanodrr is timed only until it first comes within 1 mm, which it could not know by itself."""
    fits = []
    projector.register(*job), peer.register(job[0][0], np.eye(4))
    for mm in distances:
        rows = []
        for start in starts(peer.centre, mm, count):
            with collecting_notes():
                ms = 1e3 * wall_s(lambda start=start: fits.append(projector.register(*job, start)))
            errors, times = peer.register(job[0][0], start)
            reached = times[np.argmax(errors < 1)] if errors.min() < 1 else times[-1]
            rows.append((target_error(fits[-1].attempt, np.eye(4), peer.centre), errors[-1], ms, reached))
        right, (ours, theirs, ms, reached) = (np.array(rows)[:, :2] < RIGHT_MM).sum(0), np.median(rows, 0)
        print(
            f"  from {mm} mm: ours {right[0]} of {count} right, {ours:.2f} mm, {ms:.0f} ms; "
            f"nanodrr {right[1]}, {theirs:.2f} mm, {reached:.0f} ms: {reached / ms:.1f} times"
        )


def both_ways(render):
    render().square().sum().backward()


def gradients(volume, peer, geometry):
    ours, poses = DifferentiableProjector(volume, geometry).cuda(), torch.zeros(1, 6, requires_grad=True)
    renders = partial(ours, poses), partial(peer.module(np.eye(4), peer.views.rows), backend="triton")
    one, other = (render().detach().squeeze() for render in renders)
    ms = [1e3 * statistics.median(wall_s(partial(both_ways, each)) for _ in range(50)) for each in renders]
    print(
        f"  forward and backward at 512²: ours {ms[0]:.2f} ms, nanodrr {ms[1]:.2f} ms: {ms[1] / ms[0]:.1f} "
        f"times; {difference(one, other)}"
    )


def main(count=20, *distances):
    for name, volume in volumes().items():
        print(f"{card().name}, {name}")
        with Projector(volume, backend="cuda") as projector:
            job = xrays(projector, 1)
            peer = Peer(volume, job[1][0])
            gradients(volume, peer, job[1][0])
            registrations(projector, peer, job, int(count), [*map(int, distances)] or range(20, 101, 20))


if __name__ == "__main__":
    main(*sys.argv[1:])
