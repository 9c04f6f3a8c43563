"""Histograms of one step's flow, around the moving region and regardless of where it is."""

import numpy as np

from reelfind.channels.motion.flow import BLOCK
from reelfind.channels.motion.trajectories import BINS, HOF, HOG, MBH_X, add_direction
from reelfind.compiled import kernel
from reelfind.types import Array

SIZES = dict(
    hof=72,
    mbh=144,
    hog=36,
    speed=8,
    accel=8,
    turn=8,
    relacc=6,
    div=9,
    curl=5,
    shear=5,
    error=6,
    radial=16,
    dev=6,
    outward=8,
    pairs=12,
    place=16,
    scalars=12,
)
_S = np.cumsum([0, *SIZES.values()])
PARTS = {name: slice(int(a), int(b)) for name, a, b in zip(SIZES, _S, _S[1:])}
(
    G_HOF,
    G_MBH,
    G_HOG,
    SPEED,
    ACCEL,
    TURN,
    RELACC,
    DIV,
    CURL,
    SHEAR,
    ERROR,
    RADIAL,
    DEV,
    OUTWARD,
    PAIRS,
    PLACE,
    SCALARS,
    SIZE,
) = _S.tolist()


@kernel
def _add(values: Array, first: int, bins: int, position: float, weight: float) -> None:
    position = min(max(position, 0.0), bins - 1.001)
    low = int(position)
    values[first + low] += weight * (low + 1 - position)
    values[first + low + 1] += weight * (position - low)


@kernel
def _normalise(values: Array, first: int, last: int) -> None:
    values[first:last] /= values[first:last].sum() + 1e-9


@kernel
def step_statistics(
    flow: Array, before: Array, camera: Array, moving: Array, error: Array, blocks: Array
) -> Array:
    values = np.zeros(SIZE, np.float32)
    rows, columns = moving.shape
    height, width = flow.shape[:2]
    ys, xs = np.nonzero(moving)
    count = len(ys)
    values[SCALARS + 8] = min(np.log2(1 + 4 * np.hypot(camera[0, 0], camera[1, 0])) / 6, 1) ** 2
    if count == 0:
        return values
    us, vs = np.empty(count), np.empty(count)
    for i in range(count):
        us[i], vs[i] = (
            flow[ys[i] * BLOCK + 2, xs[i] * BLOCK + 2, 0],
            flow[ys[i] * BLOCK + 2, xs[i] * BLOCK + 2, 1],
        )
    speeds = np.hypot(us, vs)
    w = np.sqrt(speeds)
    w /= w.sum()
    cx, cy = (w * xs).sum(), (w * ys).sum()
    sx, sy = np.sqrt((w * (xs - cx) ** 2).sum() + 0.5), np.sqrt((w * (ys - cy) ** 2).sum() + 0.5)
    corr = (w * (xs - cx) * (ys - cy)).sum() / sx / sy
    mu, mv = (w * us).sum(), (w * vs).sum()
    for i in range(count):
        r, c, u, v, s, wi = ys[i], xs[i], us[i], vs[i], speeds[i] + 1e-6, w[i]
        y, x = r * BLOCK + 2, c * BLOCK + 2
        gx, gy = (c - cx) / sx, (r - cy) / sy
        part = min(max(int(gy + 1.5), 0), 2) * 3 + min(max(int(gx + 1.5), 0), 2)
        for b in range(BINS):
            values[G_HOF + part * 8 + b] += blocks[r, c, HOF + b]
            values[G_HOG + part * 4 + b % 4] += blocks[r, c, HOG + b]
        for b in range(2 * BINS):
            values[G_MBH + part * 16 + b] += blocks[r, c, MBH_X + b]
        _add(values, SPEED, 8, np.log2(s * 5), wi)
        py, px = min(max(int(y - v + 0.5), 0), height - 1), min(max(int(x - u + 0.5), 0), width - 1)
        pu, pv = before[py, px, 0], before[py, px, 1]
        a = np.hypot(u - pu, v - pv) + 1e-6
        _add(values, ACCEL, 8, np.log2(a * 10), wi)
        _add(values, RELACC, 6, np.log2(a / s * 12), wi)
        add_direction(
            values, TURN, wi * ((u - pu) * u + (v - pv) * v) / s / a, wi * abs(pu * v - pv * u) / s / a
        )
        l, rt, up, dn = max(x - 4, 0), min(x + 4, width - 1), max(y - 4, 0), min(y + 4, height - 1)
        ux, uy = flow[y, rt, 0] - flow[y, l, 0], flow[dn, x, 0] - flow[up, x, 0]
        vx, vy = flow[y, rt, 1] - flow[y, l, 1], flow[dn, x, 1] - flow[up, x, 1]
        _add(values, DIV, 9, 4 + np.sign(ux + vy) * np.log2(1 + 4 * abs(ux + vy)), wi)
        _add(values, CURL, 5, np.log2(1 + 4 * abs(vx - uy)), wi)
        _add(values, SHEAR, 5, np.log2(1 + 4 * np.hypot(ux - vy, uy + vx)), wi)
        _add(values, ERROR, 6, np.log2(1 + error[r, c]), wi)
        d = np.hypot(c - cx, r - cy) + 1e-6
        du, dv = u - mu, v - mv
        add_direction(
            values,
            RADIAL + (8 if gx * gx + gy * gy > 1.5 else 0),
            (du * (c - cx) + dv * (r - cy)) / d,
            (dv * (c - cx) - du * (r - cy)) / d,
        )
        _add(values, DEV, 6, np.log2(np.hypot(du, dv) * 5 + 1e-6), wi)
        ox, oy = x - width / 2, y - height / 2
        d = np.hypot(ox, oy) + 1e-6
        add_direction(values, OUTWARD, (u * ox + v * oy) / d, (v * ox - u * oy) / d)
        for k in range(2):
            for dr, dc in ((0, 2 + 3 * k), (2 + 3 * k, 0)):
                if r + dr < rows and c + dc < columns and moving[r + dr, c + dc]:
                    ou, ov = flow[y + dr * BLOCK, x + dc * BLOCK, 0], flow[y + dr * BLOCK, x + dc * BLOCK, 1]
                    _add(
                        values,
                        PAIRS + 6 * k,
                        6,
                        np.log2(np.hypot(ou - u, ov - v) / (s + np.hypot(ou, ov)) * 32 + 1e-6),
                        wi / 2,
                    )
        values[PLACE + r * 4 // rows * 4 + c * 4 // columns] += wi
    _normalise(values, G_HOF, G_MBH)
    _normalise(values, G_MBH, G_HOG)
    _normalise(values, G_HOG, SPEED)
    _normalise(values, RADIAL, DEV)
    _normalise(values, OUTWARD, PAIRS)
    values[SCALARS] = count / moving.size
    values[SCALARS + 1] = (np.log(1 + count) / np.log(1 + moving.size)) ** 2
    values[SCALARS + 2] = min(3 * sx / columns, 1) ** 2
    values[SCALARS + 3] = min(3 * sy / rows, 1) ** 2
    values[SCALARS + 4] = corr**2
    values[SCALARS + 5] = (np.hypot(mu, mv) / (w * speeds).sum()) ** 2
    values[SCALARS + 6] = min(np.hypot(cx / columns - 0.5, cy / rows - 0.5) / 0.7, 1) ** 2
    values[SCALARS + 7] = min(count / (14 * sx * sy), 1) ** 2
    values[SCALARS + 9] = 1
    values[SCALARS + 10] = (moving[0].sum() + moving[-1].sum() + moving[:, 0].sum() + moving[:, -1].sum()) / (
        2 * count + 4
    )
    values[SCALARS + 11] = min(np.log2(1 + speeds.sum() / 4) / 11, 1) ** 2
    return values
