"""A channel from another package takes part in `detect`, with no change to the search."""

import textwrap

import numpy as np
import pytest
from made_up import examples_of, motion, stored

from reelfind.channels import channel_class
from reelfind.errors import InputError

TOY = '''
    from reelfind.actions.retrievers import LinearRetriever
    from reelfind.channels.base import Channel


    class Lamp(Channel):
        """Whether a lamp is on, in each cell of the timeline."""

        retrievers = {"actions": "toy_lamp:LampRetriever"}
        priors = {"actions": {"weight": 0.5}}


    class LampRetriever(LinearRetriever):
        def describe(self, cells, stride):
            return self.snapshot.rows(self.channel, "lit").gather("lit", cells)
'''
KINDS = np.tile(np.repeat([0, 1, 0, 2] * 8 + [0], 3), (4, 1))


@pytest.fixture(autouse=True)
def installed(tmp_path, monkeypatch):
    (tmp_path / "toy_lamp.py").write_text(textwrap.dedent(TOY))
    (package := tmp_path / "toy_lamp-1.dist-info").mkdir()
    (package / "METADATA").write_text("Name: toy-lamp\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[reelfind.channels]\nlamp = toy_lamp:Lamp\n")
    monkeypatch.syspath_prepend(tmp_path)


def detected(folder, *channels):
    """Both kinds move alike, but the lamp is on for the first."""
    random = np.random.default_rng(0)

    def columns_of(file, start, end):
        cells = np.repeat(KINDS[file][round(start) : round(end)], 5)
        return {
            "motion": motion(np.minimum(cells, 1), random),
            "lamp": {"lit": np.float32(cells == 1)[:, None]},
        }

    library = stored(folder, [KINDS.shape[1]] * len(KINDS), columns_of, channels)
    examples = [example for file in range(3) for example in examples_of(KINDS, file)]
    return library.detect(examples, labels="kind 1", complete=True, top=8)


def test_its_evidence_changes_the_ranking(tmp_path):
    without, with_lamp = detected(tmp_path / "a", "motion"), detected(tmp_path / "b", "motion", "lamp")
    assert {KINDS[3][int(hit.at)] for hit in without} == {1, 2}
    assert [KINDS[3][int(hit.at)] for hit in with_lamp] == [1] * 8
    weights = with_lamp.details["kind 1"]["channel_weights"]
    assert weights["lamp"] > weights["motion"]


def test_a_misspelt_prior_is_an_error(tmp_path, monkeypatch):
    monkeypatch.setattr(channel_class("lamp"), "priors", {"actions": {"wieght": 0.5}})
    with pytest.raises(InputError, match="'lamp' declares the prior 'wieght'"):
        detected(tmp_path / "library", "motion", "lamp")
