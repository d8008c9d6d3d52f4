import numpy as np
import pytest
import torch

from neurospine import brain
from neurospine.networks import Runner, inference, shipped_model

pytestmark = pytest.mark.cuda


def test_the_gpu_is_the_default_and_outlines_what_the_cpu_does():
    images = brain.phantom().images
    on_gpu, on_cpu = brain.segment(**images), brain.segment(**images, device="cpu")
    assert on_gpu.provenance.device.startswith("cuda")
    assert on_gpu.provenance.device.endswith("float16")
    assert on_cpu.provenance.device.startswith("cpu")
    for name, mask in on_gpu.masks.items():
        assert (mask & on_cpu.masks[name]).count > 0.99 * (mask | on_cpu.masks[name]).count


@pytest.mark.parametrize("name", ["brain-locate", "brain-refine", "aneurysm", "spine"])
def test_half_precision_stays_close_to_float32(name, monkeypatch):
    model = shipped_model(name)
    channels = np.random.default_rng(0).random((len(model.inputs), 32, 48, 32), np.float32)
    runner = Runner("cuda")
    half = runner.run(model, channels)
    monkeypatch.setattr(inference, "precision", lambda device: torch.float32)
    assert runner.device == "cuda"
    np.testing.assert_allclose(half, Runner("cpu").run(model, channels), atol=0.1, rtol=0.02)


def test_a_gpu_that_runs_out_of_memory_hands_over_to_the_cpu():
    torch.cuda.empty_cache()
    torch.cuda.set_per_process_memory_fraction(1e-5)
    try:
        result = brain.segment(**brain.phantom().images, device="cuda")
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert result.provenance.device.startswith("cpu")
    assert any("GPU failed (CUDA out of memory)" in note for note in result.notes)
    assert result.masks["ET"].volume_ml > 10
