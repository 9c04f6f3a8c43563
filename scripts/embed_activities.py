"""Embed the names of common activities: `python scripts/embed_activities.py`."""

from pathlib import Path

import numpy as np

from reelfind.actions import activities
from reelfind.channels.embedding import rounded
from reelfind.channels.meaning import Meaning

NAMES = """
walking, running, jumping, sitting, standing, lying down, falling, climbing, crawling, kneeling, bending,
stretching, dancing, swimming, diving, cycling, driving, riding a horse, riding a motorcycle, skating,
skiing, surfing, rowing, sailing, throwing, catching, kicking, punching, pushing, pulling, lifting,
carrying, holding, opening a door, pointing, waving, clapping, shaking hands, hugging, kissing, fighting,
wrestling, boxing, fencing, chasing, hiding, talking, giving a speech, being interviewed, reading the news,
singing, shouting, laughing, crying, arguing, listening, reading, writing, typing, drawing, painting,
eating, drinking, cooking, pouring, cutting, washing, cleaning, sweeping, digging, building, hammering,
welding, repairing, sewing, weaving, ploughing, harvesting, planting, loading, sleeping, resting, waiting,
queueing, marching, saluting, cheering, praying, bowing, getting married, voting, signing, shopping, paying,
smoking, dressing, brushing teeth, shaving, bathing, playing, rolling, spinning, swinging, sliding,
entering, leaving, crossing a street, parking, crashing, burning, exploding, flooding, shooting, filming,
phoning, teaching, operating, working, exercising, racing, celebrating, protesting, greeting, fishing,
hunting, playing football, playing basketball, playing tennis, playing golf, playing cards, playing the
piano, playing the guitar, drumming, conducting, juggling, doing gymnastics, taking off, landing, flying,
grooming, scratching, sniffing, licking, biting, feeding, grazing, pecking, perching, rearing, galloping,
burrowing, nesting, nursing, mating, huddling
"""


def main():
    names = " ".join(NAMES.split()).split(", ")
    channel = Meaning(Meaning.prepare({}, None))
    vectors = np.array([channel.embed_text(name) + channel.embed_text(f"people {name}") for name in names])
    # What all the names share says nothing of any one.
    whole, _ = rounded(vectors - vectors.mean(axis=0))
    np.save(Path(activities.__file__).with_suffix(".npy"), whole)


if __name__ == "__main__":
    main()
