import pytest
from hypothesis import given
from hypothesis import strategies as st

from neurospine.errors import InputError
from Testing.engine.training.shapes import dataset_in


def lay_out(root, *folders, files=("ct.nii.gz", "labels.nii.gz")):
    for folder in folders:
        (root / folder).mkdir(parents=True, exist_ok=True)
        for name in files:
            (root / folder / name).write_text(f"{folder} {name}")
    return root


@pytest.fixture(scope="module")
def visits(tmp_path_factory):
    folders = "ann/2020", "ann/2021", "sub-01_ses-a", "Sub-01_ses-b", "bob", "cy"
    return lay_out(tmp_path_factory.mktemp("data"), *folders, "BraTS-GLI-00001-000", "BraTS-GLI-00001-001")


@given(share=st.floats(0.01, 0.99), seed=st.integers(0, 1000))
def test_a_patients_visits_stay_on_one_side_and_neither_side_is_empty(visits, share, seed):
    dataset = dataset_in("spine", visits, share, seed)
    trained, held_out = ({case.patient for case in side} for side in (dataset.training, dataset.validation))
    assert trained | held_out == {"ann", "sub-01", "bob", "cy", "brats-gli-00001"}
    assert min(len(trained), len(held_out)) > 0
    assert not trained & held_out
    assert len(dataset.training) + len(dataset.validation) == 8


def test_folders_named_train_and_validation_are_the_split(tmp_path):
    dataset = dataset_in("spine", lay_out(tmp_path, "Train/a", "Train/b", "validation/c"), 0.9, 0)
    assert [case.patient for case in dataset.validation] == ["c"]
    with pytest.raises(InputError, match="a is in both"):
        dataset_in("spine", lay_out(tmp_path, "validation/a"), 0.2, 0)


@pytest.mark.parametrize("name", ["LABELS.NII.GZ", "case 1_seg.nii", "Segmentation.seg.nrrd", "label.mha"])
def test_labels_are_known_by_the_usual_names(tmp_path, name):
    data = lay_out(tmp_path, "a", files=["t1.nii", "Brain_Mask.nii", "brain t2.nii", name])
    (case,) = dataset_in("brain", data, 0, 0).training
    assert {role: path.name for role, path in case.files.items()} == {
        "labels": name,
        "brain": "Brain_Mask.nii",
    }


def test_a_case_without_labels_is_left_out_with_a_note(tmp_path):
    dataset = dataset_in("spine", lay_out(lay_out(tmp_path, "a"), "b", files=["ct.nii"]), 0, 0)
    assert len(dataset.training) == 1
    assert dataset.notes == [f"{tmp_path / 'b'} was left out: it has no labels."]


@pytest.mark.parametrize(
    ("files", "cause"),
    [([], "no labelled spine case"), (["seg.nii", "labels.nii"], "both named"), (["seg.nii"], "one patient")],
)
def test_unusable_data_is_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        dataset_in("spine", lay_out(tmp_path, "a", files=files), 0.2, 0)


def test_the_fingerprint_follows_the_labels(tmp_path):
    before = dataset_in("spine", lay_out(tmp_path, "a"), 0, 0).fingerprint()
    (tmp_path / "a" / "labels.nii.gz").write_text("corrected")
    assert dataset_in("spine", tmp_path, 0, 0).fingerprint() != before
