"""Train the keypoint quantiser: `python scripts/train_keypoints.py`.

The material is scikit-image's public-domain and CC0 photographs, and generated lettering and shapes.
A new quantiser changes what stored codes mean, so it needs a new library format.
"""

import io
from pathlib import Path

import cv2
import faiss
import numpy as np
from material import SCENES, TEXTURES, lettering, photograph
from PIL import Image, ImageDraw
from safetensors.numpy import save_file

from reelfind.channels import keypoints
from reelfind.channels.keypoints.quantiser import CENTRES, PARTS, Quantiser
from reelfind.channels.keypoints.sift import find_points

random = np.random.default_rng(0)


def drawing():
    picture = Image.new("L", (512, 384), int(random.integers(256)))
    pen = ImageDraw.Draw(picture)
    for _ in range(50):
        x, y = random.uniform(-40, 500, 2)
        width, height = random.exponential(50, 2) + 2
        shape = (pen.rectangle, pen.rectangle, pen.ellipse)[random.integers(3)]
        shape((x, y, x + width, y + height), fill=int(random.integers(256)))
    for _ in range(8):
        word, font = lettering(random, (12, 70))
        pen.text(random.uniform(0, 380, 2).tolist(), word, int(random.integers(256)), font)
    return np.asarray(picture)


def varied(grey):
    """Another view of a picture: tilted, turned, perhaps mirrored or negative, and compressed."""
    warp = cv2.getRotationMatrix2D((256, 192), random.uniform(0, 360), random.uniform(0.7, 1.2))
    warp[0] *= random.uniform(0.6, 1.2)
    grey = cv2.warpAffine(grey[:, :: random.choice([1, -1])], warp, (400, 300), borderMode=cv2.BORDER_REFLECT)
    saved = io.BytesIO()
    Image.fromarray(grey if random.random() < 0.5 else 255 - grey).save(
        saved, "JPEG", quality=int(random.integers(40, 95))
    )
    return np.asarray(Image.open(saved))


def centres(vectors):
    means = faiss.Kmeans(vectors.shape[1], CENTRES, niter=15, seed=0, max_points_per_centroid=400)
    means.train(vectors)
    return means.centroids


def main():
    photographs = [photograph(name, "L") for name in SCENES + TEXTURES]
    pictures = photographs[:5] * 36 + photographs[5:] * 10 + [drawing() for _ in range(110)]
    vectors = np.concatenate([find_points(varied(picture), 500).descriptors for picture in pictures])

    coarse = centres(vectors)
    fine = centres(vectors - coarse[faiss.knn(vectors, coarse, 1)[1][:, 0]])
    identity, no_parts = np.eye(128), np.zeros((PARTS, CENTRES, 8))
    for _ in range(4):  # each level in turn moves to the mean of what the other leaves
        lists, rest = Quantiser(identity, coarse, fine, no_parts).assign(vectors)
        for level, owners in ((coarse, lists // CENTRES), (fine, lists % CENTRES)):
            shift = np.zeros_like(level)
            np.add.at(shift, owners, rest)
            shift /= np.maximum(np.bincount(owners, minlength=CENTRES), 1)[:, None]
            level += shift
            rest -= shift[owners]

    optimiser = faiss.OPQMatrix(128, PARTS)
    optimiser.niter, optimiser.niter_pq_0, optimiser.max_train_points = 12, 8, 30_000
    # SIFT's own order already groups related numbers, so it is a better start than a random rotation.
    faiss.copy_array_to_vector(np.eye(128, dtype=np.float32).ravel(), optimiser.A)
    optimiser.train(rest)
    rotation = faiss.vector_to_array(optimiser.A).reshape(128, 128).T
    parts = np.stack([centres(part.copy()) for part in np.split(rest @ rotation, PARTS, axis=1)])
    arrays = {"rotation": rotation, "coarse": coarse @ rotation, "fine": fine @ rotation, "parts": parts}
    target = Path(keypoints.__file__).with_name("quantiser.safetensors")
    save_file({name: np.ascontiguousarray(array, np.float16) for name, array in arrays.items()}, target)
    print(f"Trained on {len(vectors)} points; wrote {target}")


if __name__ == "__main__":
    main()
