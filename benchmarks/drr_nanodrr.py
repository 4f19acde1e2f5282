"""Radiographs against nanodrr, of the same volume from the same poses, left on the GPU by both.

python benchmarks/drr_nanodrr.py [CT]

Without a CT, the volume is a dense 512^3.
"""

import statistics
import sys
import time
from functools import partial

import numpy as np
import torch
from nanodrr.data import Subject
from nanodrr.drr import DRR

from skiagraph import load_volume
from skiagraph.device import card
from skiagraph.drr import Projector, view
from skiagraph.drr.engine import renderer
from skiagraph.drr.gantry import Gantry
from skiagraph.drr.params import DrrParams
from skiagraph.drr.pytorch import DifferentiableProjector
from skiagraph.workspaces.drr.bench import ANGLES, dense_volume, filling_view, random_poses, sweep

SIDE, POSES, BATCHES = 512, 10_000, (1, 4, 16, 64, 256, 1024)


def subject_of(volume):
    voxels = DifferentiableProjector(volume, view(volume)).attenuation[None, None]
    places = volume.affine, np.linalg.inv(volume.affine), Subject._make_voxel_to_grid(voxels.shape)
    tensors = (torch.tensor(np.asarray(one), dtype=torch.float32) for one in (*places, Gantry(volume).centre))
    return Subject(voxels, voxels, *tensors, max_label=0, convert_to_mu=False).cuda()


def peer_of(volume, params, poses):
    """nanodrr's renderer, and its camera-to-world matrices for our poses."""
    views = Gantry(volume).views(params, poses)
    right, down, centre, source = views.vectors.transpose(1, 0, 2)
    distance, pitch = float(np.linalg.norm(centre[0] - source[0])), views.pitch[0].tolist()
    cameras = np.tile(np.eye(4, dtype=np.float32), (len(source), 1, 1))
    cameras[:, :3] = np.stack([right, down, (centre - source) / distance, source], axis=2)
    drr = DRR.from_carm_intrinsics(distance, *pitch, 0, 0, *params.size[::-1], dtype=torch.float32)
    return drr.cuda(), torch.from_numpy(cameras).cuda()


def kernel_ms(job):
    """The median of five runs. They queue up, so that Python's time is not counted."""
    events = [torch.cuda.Event(enable_timing=True) for _ in range(6)]
    for event in events:
        job()
        event.record()
    torch.cuda.synchronize()
    return statistics.median(map(torch.cuda.Event.elapsed_time, events, events[1:]))


def wall_s(job):
    torch.cuda.synchronize()
    start = time.perf_counter()
    job()
    torch.cuda.synchronize()
    return time.perf_counter() - start


def difference(ours, theirs):
    ours = torch.as_tensor(ours, device=theirs.device)
    return f"RMS difference {(ours - theirs).square().mean().sqrt() / ours.max():.2%} of the maximum"


def single_views(volume, subject, params):
    drr, cameras = peer_of(volume, params, {"angle": ANGLES})
    theirs = statistics.fmean(kernel_ms(partial(drr, subject, one[None], SIDE)) for one in cameras)
    with renderer(volume, "cuda") as projector:
        ours = sweep(projector, params).ms
        apart = difference(
            projector.result(params.replace(angle=ANGLES[2])), drr(subject, cameras[2:3], SIDE)
        )
    print(
        f"1024², every 15°, tilted by {params.tilt:g}°: "
        f"ours {ours:.3f} ms, nanodrr {theirs:.3f} ms: {theirs / ours:.1f} times; {apart}"
    )


def many_poses(volume, subject):
    params, poses = filling_view(SIDE, 256), random_poses(POSES, SIDE)
    drr, cameras = peer_of(volume, params, poses)
    pictures = torch.empty(POSES, 1, 256, 256, device="cuda")

    def peer(batch, count):
        for part, into in zip(cameras[:count].split(batch), pictures[:count].split(batch), strict=True):
            into.copy_(drr(subject, part, SIDE))

    with Projector(volume, backend="cuda") as projector:
        job = partial(projector.project_many, **poses, **params.model_dump(exclude_defaults=True))
        first = torch.from_dlpack(job(on_device=True))[:100]
        ours = wall_s(partial(job, on_device=True))
        print(f"256², {POSES:,} poses: ours {ours:.3f} s, or {wall_s(job):.3f} s into host memory")
    trials = {}
    for batch in BATCHES:
        peer(batch, batch)
        trials[batch] = wall_s(partial(peer, batch, max(batch, 256))) / max(batch, 256)
        print(f"  nanodrr in batches of {batch}: {trials[batch] * 1e3:.3f} ms a pose")
    best = min(trials, key=trials.get)
    peer(best, POSES % best or best)
    theirs = wall_s(partial(peer, best, POSES))
    apart = difference(first, pictures[:100, 0])
    print(f"  nanodrr {theirs:.3f} s in batches of {best}: {theirs / ours:.1f} times; {apart}")


@torch.inference_mode()
def main(path=None):
    volume = load_volume(path) if path else dense_volume(SIDE)
    print(f"{card().name}, {volume.shape} voxels, {SIDE} samples a ray for nanodrr")
    subject = subject_of(volume)
    params = DrrParams(size=(1024, 1024)) if path else filling_view(SIDE, 1024)
    for tilt in 0, 20:
        single_views(volume, subject, params.replace(tilt=tilt))
    if not path:
        many_poses(volume, subject)


if __name__ == "__main__":
    main(*sys.argv[1:])
