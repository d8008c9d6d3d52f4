import itertools

import numpy as np
import pytest

from neurospine import InputError
from neurospine.brain.study.choice import choose_sources
from Testing.dicom import PROTOCOL, enhanced, slices_of, write_datasets, write_series, write_study
from Testing.shapes import centred_grid

USUAL = {"t1c": "9", "t1": "2", "t2": "3", "flair": "4"}


def volume(step_mm=5, degrees=(0, 0, 0)):
    grid = centred_grid(30, (5, 5, step_mm), degrees)
    return grid.image(np.zeros(grid.shape, np.int16))


def add(folder, number, description, like=None, image=None, **attributes):
    attributes = (
        PROTOCOL.get(like, {}) | {"SeriesNumber": number, "SeriesDescription": description} | attributes
    )
    return write_series(volume() if image is None else image, folder, **attributes)


def study(folder, names=PROTOCOL, **attributes):
    return write_study(dict.fromkeys(names, volume()), folder, **attributes)


def chosen(folder, **given):
    return {name: series.key for name, series in choose_sources(folder, given).items()}


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


@pytest.mark.parametrize("flat", [True, False])
def test_four_sequences_are_found_among_a_dozen_series_with_the_reference_first(tmp_path, flat):
    study(tmp_path, flat=flat)
    add(tmp_path, 1, "AAHead_Scout", "t1")
    add(tmp_path, 5, "ep2d_diff_3scan_trace", "t2", ScanningSequence="EP")
    add(tmp_path, 6, "resolve", "t2", ImageType=["DERIVED", "PRIMARY", "DIFFUSION", "ADC"])
    add(tmp_path, 7, "Ax T2 GRE", ScanningSequence="GR", RepetitionTime=700, EchoTime=20)
    add(tmp_path, 8, "pd_tse_tra", ScanningSequence="SE", RepetitionTime=3000, EchoTime=12)
    add(tmp_path, 10, "t1_mprage_tra_MPR_cor", "t1c", ImageType=["DERIVED", "PRIMARY", "MPR"])
    add(tmp_path, 11, "t1_mprage_tra_SUB", "t1c")
    add(tmp_path, 12, "t2_tse_cor", "t2", volume(degrees=(90, 0, 0)))
    add(tmp_path, 13, "T1 head", modality="CT")
    assert list(chosen(tmp_path).items()) == list(USUAL.items())


def test_without_descriptions_the_acquisition_tells(tmp_path):
    study(tmp_path, SeriesDescription="")
    assert chosen(tmp_path) == USUAL


def test_without_acquisition_tags_the_descriptions_tell(tmp_path):
    for name, description in {"t1": "AX T1", "t2": "AX T2", "flair": "AX FLAIR", "t1c": "AX T1 +C"}.items():
        add(tmp_path, USUAL[name], description)
    assert chosen(tmp_path) == USUAL


def test_without_either_the_folders_names_tell(tmp_path):
    for name, number in USUAL.items():
        add(tmp_path / name.upper(), number, "")
    assert chosen(tmp_path) == USUAL


def test_enhanced_objects_are_recognised(tmp_path):
    for attributes in PROTOCOL.values():
        write_datasets([enhanced(slices_of(volume(), **attributes))], tmp_path)
    assert chosen(tmp_path) == USUAL


def test_an_agent_on_every_series_does_not_make_the_earlier_t1_a_t1c(tmp_path):
    add(tmp_path, 2, "AX T1", "t1", ContrastBolusAgent="Dotarem")
    add(tmp_path, 9, "AX T1 POST", "t1", ContrastBolusAgent="Dotarem")
    assert chosen(tmp_path) == {"t1c": "9", "t1": "2"}


def test_of_two_echoes_the_long_one_is_the_t2(tmp_path):
    for echo_ms in 12, 100:
        add(tmp_path, 3, "pd+t2_tse_tra", "t2", EchoTime=echo_ms, SeriesInstanceUID="1.2")
    assert chosen(tmp_path) == {"t2": "3b"}


def test_clearly_thinner_slices_are_preferred(tmp_path):
    study(tmp_path)
    add(tmp_path, 14, "3D FLAIR", "flair", volume(1, (0, 90, 0)))
    assert chosen(tmp_path)["flair"] == "14"


def test_equal_candidates_are_listed_with_how_to_choose(tmp_path):
    study(tmp_path)
    add(tmp_path, 14, "t1_mprage_tra repeat", "t1c")
    with pytest.raises(
        InputError, match=r'T1c may be series 9 .*; series 14 "t1_mprage_tra repeat".*--t1c 9'
    ):
        chosen(tmp_path)
    assert chosen(tmp_path, t1c="14", t2="None") == {"t1c": "14", "t1": "2", "flair": "4"}


def test_two_unmarked_t1s_are_never_guessed(tmp_path):
    study(tmp_path, ["t1", "flair"])
    add(tmp_path, 9, "t1_mprage", "t1c", volume(1), ContrastBolusAgent="")
    with pytest.raises(InputError, match=r"None is marked as with contrast.*--t1 2 --t1c 9"):
        chosen(tmp_path)
    assert chosen(tmp_path, t1c="9") == {"t1c": "9", "t1": "2", "flair": "4"}


@pytest.mark.parametrize(
    ("other", "kind"), [({"PatientID": "B"}, "patients"), ({"StudyDate": "20250101"}, "studies")]
)
def test_patients_and_studies_are_never_mixed(tmp_path, other, kind):
    first, second = study(tmp_path / "a", ["t1c", "t2"]), study(tmp_path / "b", ["flair"], **other)
    with pytest.raises(InputError, match=f"holds 2 {kind}"):
        chosen(tmp_path)
    with pytest.raises(InputError, match=f"different {kind}"):
        chosen(None, t1c=first["t1c"][0].parent, flair=second["flair"][0])
    assert chosen(tmp_path, t1c="9") == {"t1c": "9", "t2": "3"}


def test_a_study_without_a_usable_sequence_says_what_it_has(tmp_path):
    study(tmp_path, ["t1"])
    add(tmp_path, 5, "DWI")
    with pytest.raises(InputError, match=r'Only a T1 without contrast.*series 5 "DWI"'):
        chosen(tmp_path)


def test_a_ct_is_refused_as_a_sequence(tmp_path):
    add(tmp_path, 1, "", modality="CT")
    with pytest.raises(InputError, match="is CT, not MRI"):
        chosen(None, t1c=tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["x_t1ce.nii.gz", "x_flair.nii.gz", "x_seg.nii.gz", "._x_flair.nii.gz", "result/labels.nii.gz"],
        ["anat/sub-1_ce-gad_T1w.nii", "anat/sub-1_FLAIR.nii", "anat/sub-1_FLAIR.json", "dwi/sub-1_dwi.nii"],
        ["T1 post/image.nrrd", "FLAIR/image.nrrd", "FLAIR/mask.nrrd"],
    ],
)
def test_files_are_found_by_their_names_or_their_folders(tmp_path, names):
    touch(tmp_path, *names)
    assert choose_sources(tmp_path, {}) == {"t1c": tmp_path / names[0], "flair": tmp_path / names[1]}


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["a/t1c.nii", "b/flair.nii"], "several studies: a, b"),
        (["flair.nii", "flair 2.nii"], "several FLAIR files.*--flair"),
        (["image.nii"], "No sequence was found"),
    ],
)
def test_ambiguous_files_are_refused(tmp_path, names, cause):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=cause):
        choose_sources(tmp_path, {})


def test_inputs_go_by_role_and_never_by_position():
    for order in itertools.permutations(["t1", "t2", "t1c"]):
        sources = choose_sources(None, {name: f"{index}.nii" for index, name in enumerate(order)})
        assert list(sources.items()) == [(name, f"{order.index(name)}.nii") for name in ("t1c", "t1", "t2")]


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / "flair.nii").touch()
    assert choose_sources("~", {}) == {"flair": tmp_path / "flair.nii"}
