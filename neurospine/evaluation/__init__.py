"""Score a segmentation against a reference, segment by segment, in the patient's space."""

from neurospine.evaluation.conventions import CONVENTIONS
from neurospine.evaluation.labelling import LabelSource
from neurospine.evaluation.scores import SegmentScores
from neurospine.evaluation.scoring import Evaluation, evaluate

__all__ = ["CONVENTIONS", "Evaluation", "LabelSource", "SegmentScores", "evaluate"]
