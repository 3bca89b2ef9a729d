import numpy as np

from re_bgru_2att.ner.model import DilatedConvolution


def test_dilated_convolution_matches_numpy_reference():
    rng = np.random.default_rng(0)
    states, mask = rng.normal(size=(2, 9, 4)).astype("float32"), rng.random((2, 9)) > 0.3
    layer = DilatedConvolution(2)
    layer.build(states.shape)
    layer.bias.assign(rng.normal(size=4))
    padded, kernel = np.pad(states * mask[..., None], [(0, 0), (2, 2), (0, 0)]), layer.kernel.numpy().reshape(3, 4, 4)
    expected = sum(padded[:, 2 * tap : 2 * tap + 9] @ kernel[tap] for tap in range(3)) + layer.bias.numpy()
    np.testing.assert_allclose(layer(states, mask), np.maximum(expected, 0), atol=1e-5)
