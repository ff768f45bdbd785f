import numpy as np
import torch

from analysis import SoftmaxProbe, SpeciesModels


def test_two_cores_give_what_one_gives():
    random = np.random.default_rng(0)
    features = random.normal(size=(40_000, 64)).astype(np.float32)
    labels = (features[:, :3] + random.normal(size=(40_000, 3))).argmax(axis=1)
    presence = random.random((3000, 400)) < 0.1 + 0.2 * (features[:3000, :1] > 0)
    threads, results = torch.get_num_threads(), []
    try:
        for cores in (1, 2):
            torch.set_num_threads(cores)
            shares = SoftmaxProbe(device="cpu").fit(features, labels).predict_proba(features[:3000])
            results.append((shares, SpeciesModels(device="cpu").fit(shares, presence).coef_))
            assert torch.get_num_threads() == cores
    finally:
        torch.set_num_threads(threads)
    for on_one, on_two in zip(*results, strict=True):
        np.testing.assert_allclose(on_two, on_one, atol=2e-3)
