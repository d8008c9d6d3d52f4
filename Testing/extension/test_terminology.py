import json

import slicer

from neurospine import brain, spine
from neurospine.aneurysm.structures import SAC_TERMINOLOGY, VESSEL
from neurospine.results import Code
from neurospine.results.terminology import TERMINOLOGY_NAME
from neurospine.spine.levels import BONE
from NeuroSpineLib.module import TERMINOLOGY_FILE

KINDS = *brain.REGIONS.values(), VESSEL, *spine.KINDS.values(), BONE
USED = {(each.category, each.type) for each in (SAC_TERMINOLOGY, *(kind.terminology for kind in KINDS))}


def code(entry):
    return Code(entry["CodingSchemeDesignator"], entry["CodeValue"], entry["CodeMeaning"])


def test_the_terminology_file_has_exactly_the_engines_codes():
    categories = json.loads(TERMINOLOGY_FILE.read_text())["SegmentationCodes"]["Category"]
    assert {(code(category), code(each)) for category in categories for each in category["Type"]} == USED


def test_slicer_has_loaded_it_at_start_up():
    logic = slicer.modules.terminologies.logic()
    assert logic.GetNumberOfCategoriesInTerminology(TERMINOLOGY_NAME) == len(
        {category for category, _ in USED}
    )
