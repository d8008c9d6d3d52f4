import errno
import json
from pathlib import Path

import pytest

from neurospine import InputError
from neurospine.results import check_destination, read_record
from neurospine.results.folder import write_folder


def writing(text):
    return lambda path: path.write_text(text)


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != "measurements.json"}


def full_disk(path):
    raise OSError(errno.ENOSPC, "No space left on device")


def interrupted(path):
    raise KeyboardInterrupt


def test_a_new_folder_appears_only_when_it_is_whole(tmp_path):
    folder, seen = tmp_path / "cases" / "Größe 患者 1", []
    write_folder(folder, {"a": lambda path: seen.append(folder.exists()) or path.touch()}, {"mm": 1 / 3})
    assert seen == [False]
    assert list(folder.parent.iterdir()) == [folder]
    assert (read_record(folder)["format"], read_record(folder)["mm"]) == (1, 0.3333)


def test_the_working_directory_can_be_the_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_folder(Path(), {"a": writing("new")}, {})
    assert contents(Path()) == {"a": "new"}


@pytest.mark.parametrize("existed", [False, True])
@pytest.mark.parametrize(("writer", "error"), [(full_disk, InputError), (interrupted, KeyboardInterrupt)])
def test_a_failure_leaves_nothing_behind(tmp_path, existed, writer, error):
    with pytest.raises(error):
        write_folder(tmp_path if existed else tmp_path / "out", {"a": writing("new"), "b": writer}, {})
    assert not list(tmp_path.iterdir())


def test_other_files_are_never_replaced_unasked(tmp_path):
    (tmp_path / "a").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        write_folder(tmp_path, {"a": writing("new")}, {})
    assert contents(tmp_path) == {"a": "mine"}


def test_a_file_that_turns_up_while_writing_is_not_replaced(tmp_path):
    def racing(path):
        path.touch()
        (tmp_path / "a").write_text("theirs")

    with pytest.raises(InputError, match="not empty"):
        write_folder(tmp_path, {"a": racing}, {})
    assert contents(tmp_path) == {"a": "theirs"}


def test_overwriting_replaces_the_whole_earlier_result_and_nothing_else(tmp_path):
    write_folder(tmp_path, {"a": writing("old"), "stale": writing("old")}, {})
    (tmp_path / "letter").write_text("mine")
    write_folder(tmp_path, {"a": writing("new")}, {}, overwrite=True)
    assert contents(tmp_path) == {"a": "new", "letter": "mine"}


def test_a_failed_overwrite_keeps_the_earlier_result(tmp_path):
    write_folder(tmp_path, {"a": writing("old")}, {"run": 1})
    with pytest.raises(InputError, match="No space left"):
        write_folder(tmp_path, {"a": full_disk}, {"run": 2}, overwrite=True)
    assert (contents(tmp_path), read_record(tmp_path)["run"]) == ({"a": "old"}, 1)


def test_a_file_in_the_way_is_named(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="is a file"):
        check_destination(tmp_path / "file" / "out")


def test_a_result_from_a_later_release_is_not_misread(tmp_path):
    (tmp_path / "measurements.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match="newer release"):
        read_record(tmp_path)


def test_overwriting_keeps_an_edited_file_under_a_name_that_still_opens(tmp_path):
    write_folder(tmp_path, {"a.seg.nrrd": writing("old"), "stale": writing("old")}, {})
    for name in "a.seg.nrrd", "stale":
        (tmp_path / name).write_text("edited")
    write_folder(tmp_path, {"a.seg.nrrd": writing("new")}, {}, overwrite=True)
    assert contents(tmp_path) == {
        "a.seg.nrrd": "new",
        "a (edited 1).seg.nrrd": "edited",
        "stale (edited 1)": "edited",
    }


def test_overwriting_keeps_the_users_files_that_have_a_results_names(tmp_path):
    for name in "labels.nii.gz", "measurements.json":
        (tmp_path / name).write_text("mine")
    write_folder(tmp_path, {"labels.nii.gz": writing("new")}, {}, overwrite=True)
    assert contents(tmp_path) == {
        "labels.nii.gz": "new",
        "labels (earlier 1).nii.gz": "mine",
        "measurements (earlier 1).json": "mine",
    }


def test_a_corrected_export_gives_way_only_to_another(tmp_path):
    for text, edited in ("first", True), ("second", True), ("automatic", False):
        write_folder(tmp_path, {"a": writing(text)}, {"provenance": {"edited": edited}}, overwrite=True)
    assert [path.read_text() for path in sorted(tmp_path.glob("a*"))] == ["automatic", "second"]
