"""Temporal action localisation from a few labelled intervals. `method.py` puts the stages together.

    retrieve   `retrievers.py`   each channel's ridge regression scores every snippet
    verify     `verifier.py`     the channels are fused, and an HMM decodes competing labels together
    decide     `decision.py`     held-out bouts set the score from which a bout is a match

`features/` describes snippets, `training/` learns from the annotated ones, and `inference/` labels the rest.
`fusion.py` and `detector.py` join those into one model, which `validation.py` tests.
"""
