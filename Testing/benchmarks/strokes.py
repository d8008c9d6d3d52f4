"""A logistic fit of the weights in neurospine/brain/correction/spreading.py, on training studies only.

The simulated reader strokes each study's largest missed part and its largest false part. The fit learns from
the cues which of the voxels that a stroke may change are wrong. It follows the networks' errors, which are
few on the studies that they were trained on: check new weights with the `classic` benchmark.
"""

from unittest import mock

import numpy as np
from sklearn.linear_model import LogisticRegression

from neurospine import brain
from neurospine.brain.correction import Corrector, corrector, spreading
from neurospine.images import Mask
from neurospine.reports import Table, number
from Testing.benchmarks import _reader
from Testing.data import brain_names, brain_pack, sequences_of

CUES = "Distance", "Likeness", "Depth", "Oddness", "Evidence", "Constant"
VOXELS_PER_STROKE = 2500
MIN_ERROR_SHARE = 0.03
"""Of the tumour's volume. A reader would pass over less."""


def run():
    examples = {True: [], False: []}
    for name in brain_names("train"):
        pack = brain_pack("train", name)
        result = brain.segment(**sequences_of(pack), device="cpu")
        outline, truth = result.masks["WT"], Mask.from_image(pack["labels"])
        for adding, wrong in (True, truth - outline), (False, outline - truth):
            if _reader.markable(wrong).count > MIN_ERROR_SHARE * truth.count:
                examples[adding].append(_example(result, wrong, adding, truth.volume_ml))
    rows = []
    for adding, title in (True, "Adding"), (False, "Removing"):
        for kind, weights in ("fitted", fitted(examples[adding])), ("shipped", spreading.WEIGHTS[adding]):
            rows.append([f"{title}, {kind}", str(len(examples[adding])), *map(number, weights)])
    yield Table("The weights of a stroke's cues", ["", "Strokes", *CUES], rows)


def fitted(examples):
    cues, is_wrong, worth = map(np.concatenate, zip(*examples, strict=True))
    return LogisticRegression(fit_intercept=False).fit(cues, is_wrong, worth / worth.mean()).coef_[0]


def _example(result, wrong, adding, tumour_ml):
    """Some voxels' cues, whether each is wrong, and the share of the tumour that each stands for."""
    marks = {"inside" if adding else "outside": _reader.lines(_reader.markable(wrong))}
    with mock.patch.object(corrector, "spread", wraps=spreading.spread) as spread:
        Corrector.of(result).refine(**marks)
    (patch,) = spread.call_args.args
    rows = patch.sample(patch.tissue, VOXELS_PER_STROKE)
    cues = spreading.cues(patch, result.masks["WT"], adding).reshape(len(CUES), -1)
    is_wrong = wrong.onto(patch.grid).within(patch.grid.box).ravel()
    worth = Mask.from_array(patch.tissue, patch.grid).volume_ml / tumour_ml
    return cues[:, rows].T, is_wrong[rows], np.full(len(rows), worth)
