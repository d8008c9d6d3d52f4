import pytest
from hypothesis import given, strategies

from neurospine.brain import recognise_sequence

NAMES = {
    "t1": [
        "BraTS-GLI-00000-000-t1n.nii.gz", "BraTS19_TCIA01_131_1_t1.nii", "sub-01_ses-post_T1w.nii.gz",
        "T1", "Smith C t1.nii", "T1 pre contrast", "t1_precontrast", "AX T1 FLAIR", "t1_mprage_sag",
        "sT1W_3D_TFE", "T1 post-op", "T1 w/o contrast", "Ax T1 PRE GAD", "T1 nativ", "3D FSPGR BRAVO",
        "t1 non-contrast", "T1 TIRM",
    ],
    "t1c": [
        "BraTS-GLI-00000-000-t1c.nii.gz", "BraTS19_x_t1ce.nii", "sub-01_ce-gad_T1w.nii.gz",
        "TCGA-02_t1Gd.nii", "sub-01_acq-mprage_ce-gadolinium_run-1_T1w.nii", "T1+C", "Ax T1 +C",
        "+C AX T1", "T1 post", "T1 KM", "T1 with contrast", "post contrast T1", "PostContrastT1",
        "cT1.nrrd", "ceT1w", "T1wCE", "T1_Gd", "T1 C+", "t1_mprage_tra_post_gad",
        "UCSF-PDGM-0004_T1c_bias.nii.gz", "preop T1 gadovist", "POST AX T1", "T1GAD", "sT1W_3D_TFE Gd",
        "Größe 患者 t1c.nii",
    ],
    "t2": [
        "BraTS-GLI-00000-000-t2w.nii.gz", "sub-01_T2w.nii.gz", "t2_tse_tra", "Ax T2 PROPELLER",
        "eT2W_TSE", "T2-weighted.mha", "T2 post contrast", "case12_t2.nii",
    ],
    "flair": [
        "BraTS-GLI-00000-000-t2f.nii.gz", "sub-01_FLAIR.nii.gz", "Ax T2 FLAIR", "T2FLAIR", "3D_FLAIR_SAG",
        "AxFLAIR", "t2_tirm_tra_dark-fluid", "t2_space_da-fl_sag", "FLAIR +C", "eFLAIR", "t2flair.nii",
    ],
    None: [
        "BraTS19_x_seg.nii.gz", "t1c_mask.nii", "flair-brainmask.nii", "T2*", "T2star",
        "t2_fl2d_tra_hemo", "DWI", "ep2d_diff_ADC", "3-plane localizer T1", "T1map", "sub-01_T2starw.nii",
        "T1 post SUB", "T1 DCE", "T2 STIR", "t2_ci3d_CISS", "SAG T2 C-SPINE", "patient1.nii",
        "case_0001.nii.gz", "T12 fracture", "labels.nii.gz",
    ],
}  # fmt: skip
CASES = [(name, sequence) for sequence, names in NAMES.items() for name in names]


@pytest.mark.parametrize(("name", "sequence"), CASES)
def test_a_sequence_is_recognised_by_its_name(name, sequence):
    assert recognise_sequence(name) == sequence


@given(
    case=strategies.sampled_from([(name, sequence) for name, sequence in CASES if " " in name]),
    separator=strategies.sampled_from(["_", "-", "  ", "."]),
    letters=strategies.sampled_from([str.upper, str.lower]),
)
def test_letter_case_and_separators_do_not_matter(case, separator, letters):
    assert recognise_sequence(letters(case[0]).replace(" ", separator)) == case[1]
