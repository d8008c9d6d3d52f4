import subprocess
import sys
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from neurospine.cli import main
from neurospine.errors import Cancelled, InputError
from neurospine.networks import Model, choose_models, shipped_model, unet
from neurospine.training import Run, Settings
from Testing.data import REPOSITORY, write_images
from Testing.engine.training import shapes

BRIEF = Settings(steps=4, patch=32, batch=2, validation=0)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for patient, radius in ("ann-smith", 6), ("bob-jones", 8):
        write_images(shapes.aneurysm(radius), root / patient)
    return root


def stop_at_half(fraction, step):
    if fraction >= 0.5:
        raise Cancelled


def test_the_command_writes_a_model_that_loads_with_a_card_that_names_no_patient(data, tmp_path, capsys):
    assert main(["train", "Aneurysm", str(data), "-o", str(tmp_path), "--steps=2", "--patch=32"]) == 0
    assert "1 to train on, 1 held out" in capsys.readouterr().out
    unet.load(*choose_models(["aneurysm"], [tmp_path]))
    texts = {path.name: path.read_text() for path in tmp_path.iterdir() if path.suffix != ".safetensors"}
    assert texts.keys() == {"model.json", "README.md", "curves.svg", "training.json"}
    assert "Before  After" in texts["README.md"]
    assert len(ElementTree.fromstring(texts["curves.svg"]).findall(".//{*}polyline")) == 3
    assert not any("smith" in text or "jones" in text or str(data) in text for text in texts.values())
    with pytest.raises(InputError, match="holds a finished model"):
        Run("aneurysm", data, tmp_path)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_network_learns_a_plain_shape_from_scratch(data, tmp_path, device):
    settings = replace(BRIEF, steps=30, from_scratch=True, rate=2e-2, validation=0.5)
    history = Run("aneurysm", data, tmp_path, settings).train(device).history
    assert history.dice[0][0] < 0.3 < 0.7 < history.dice[history.best][0]
    assert sum(history.dice[history.best]) == max(map(sum, history.dice))


def test_a_stopped_run_resumes_to_the_very_weights_of_one_that_was_not(data, tmp_path):
    settings = replace(BRIEF, frozen=0.25)
    Run("aneurysm", data, tmp_path / "whole", settings).train("cpu")
    with pytest.raises(Cancelled):
        Run("aneurysm", data, tmp_path / "stopped", settings).train("cpu", stop_at_half)
    with pytest.raises(InputError, match="differs in its seed"):
        Run("aneurysm", data, tmp_path / "stopped", replace(settings, seed=1))
    fractions = []
    Run("aneurysm", data, tmp_path / "stopped", settings).train("cpu", lambda done, _: fractions.append(done))
    assert fractions == [0, 0.5, 0.75]
    whole, resumed = (Model.open(tmp_path / name).sha256 for name in ("whole", "stopped"))
    assert whole == resumed != shipped_model("aneurysm").sha256


def test_a_second_run_cannot_write_into_the_folder_of_one_that_goes_on(data, tmp_path):
    first, second = (Run("aneurysm", data, tmp_path, replace(BRIEF, steps=1, seed=seed)) for seed in (0, 1))

    def start_the_second(fraction, step):
        if step.startswith("Step"):
            with pytest.raises(InputError, match="Another run is writing"):
                second.train("cpu")

    first.train("cpu", start_the_second)
    with pytest.raises(InputError, match="holds a finished model"):
        second.train("cpu")


def test_the_starting_weights_are_kept_when_training_only_harms(data, tmp_path):
    model = Run("aneurysm", data, tmp_path, replace(BRIEF, steps=1, rate=5, validation=0.5)).train("cpu")
    assert "starting weights did best" in str(model)
    kept, shipped = (unet.load(m).state_dict() for m in (Model.open(tmp_path), shipped_model("aneurysm")))
    assert all(kept[key].equal(value) for key, value in shipped.items())


@pytest.mark.parametrize(
    "option", ["--steps=0", "--minutes=nan", "--patch=40", "--validation=1", "--frozen=2", "--convention=x"]
)
def test_a_bad_setting_is_refused_in_one_line_and_leaves_nothing(data, tmp_path, capsys, option):
    assert main(["train", "aneurysm", str(data), "-o", str(tmp_path / "out"), option]) == 2
    assert capsys.readouterr().err.count("\n") == 1
    assert not (tmp_path / "out").exists()


def test_a_folder_with_other_files_is_refused_without_loading_torch(data):
    code = "import sys; from neurospine.cli import main; print(main(sys.argv[1:]), 'torch' in sys.modules)"
    command = [sys.executable, "-c", code, "train", "aneurysm", data, "-o", data]
    finished = subprocess.run(command, capture_output=True, text=True, cwd=REPOSITORY)
    assert (finished.stdout, "not empty" in finished.stderr) == ("2 False\n", True)
