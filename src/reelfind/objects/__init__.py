"""The default search for things, by the stages of `search/stages.py`.

    retrieve   retrieval.py, with embeddings/ and keypoints/   each channel's features for every keyframe
    verify     verification.py                                 exact features and boxes for a shortlist
    decide     decision.py, with fusion.py                     log odds, verdicts and time ranges

`video/` applies the same matchers and the same decision to frames of the footage, for `--exact` and reports.
"""
